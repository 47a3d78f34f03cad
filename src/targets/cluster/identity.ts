import { createHash } from 'node:crypto';
import { attempt, type KubeApi } from '../../clients/kube/api.ts';
import { textAt } from '../../lib/data.ts';

/**
 * The ids by which stored charts name this installation. One match is enough, so it stays itself when one object is
 * made anew or may not be read. A server's address is the last resort: it changes with each proxy, and
 * clusters share addresses such as 10.96.0.1.
 */
export async function installationIds(
  api: KubeApi,
  { namespace, server }: { namespace: string; server: string },
  known: readonly (string | undefined)[],
): Promise<string[]> {
  const uids = known.flatMap((uid) => uid || []);
  if (uids.length > 0) return uids;
  const { value } = await attempt(api.get({ apiVersion: 'v1', plural: 'namespaces' }, namespace));
  return [textAt(value, 'metadata', 'uid') || createHash('sha256').update(`${server} ${namespace}`).digest('hex')];
}
