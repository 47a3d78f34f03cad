import type { Collection } from '../../model/cluster.ts';

export function rootOf(apiVersion: string): string {
  return `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
}

export function pathOf({ apiVersion, plural, namespace }: Collection, name?: string): string {
  const segments = [...(namespace ? ['namespaces', namespace] : []), plural, ...(name ? [name] : [])];
  return `${rootOf(apiVersion)}/${segments.map(encodeURIComponent).join('/')}`;
}
