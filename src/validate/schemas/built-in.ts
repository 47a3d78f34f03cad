import type { Data } from '../../lib/data.ts';
import { BUILT_IN_KINDS } from '../../render/capabilities.ts';
import type { SchemaSource } from './source.ts';

let document: Promise<Data> | undefined;

/** The schemas of Kubernetes' own kinds, with no cluster to ask. */
export const BUILT_IN: SchemaSource = {
  async schemasOf(apiVersion) {
    if (!BUILT_IN_KINDS.has(apiVersion)) return undefined;
    document ??= import('./client-models.ts').then(({ clientDocument }) => clientDocument());
    return document;
  },
  // A kind in the wrong group, or in none. Any other kind may be newer than this list, or a custom resource.
  serves(apiVersion, kind) {
    if (BUILT_IN_KINDS.get(apiVersion)?.includes(kind)) return true;
    const isKnown = [...BUILT_IN_KINDS.values()].some((kinds) => kinds.includes(kind));
    const isKubernetes = BUILT_IN_KINDS.has(apiVersion) || /^[^.]*$/.test(apiVersion);
    return isKnown && isKubernetes && !/(alpha|beta)\d+$/.test(apiVersion) ? false : undefined;
  },
};
