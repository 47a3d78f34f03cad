import { ApiError, type KubeApi } from '../../clients/kube/api.ts';
import { textAt } from '../../lib/data.ts';
import { sha256 } from '../../model/bytes.ts';
import type { EpinioServer } from './epinio-server.ts';

/** A missing right is the same in every run, so it may count as no answer. Any other failure may not. */
export function unlessForbidden<T>(read: Promise<T>): Promise<T | undefined> {
  return read.catch((thrown) =>
    thrown instanceof ApiError && thrown.status === 403 ? undefined : Promise.reject(thrown),
  );
}

/**
 * The ids by which stored charts name this installation. One match is enough, so it stays itself when one object is
 * made anew or may not be read. A server's address is the last resort: it changes with each proxy, and
 * clusters share addresses such as 10.96.0.1.
 */
export async function installationIds(
  api: KubeApi,
  { namespace, server }: { namespace: string; server: string },
  { secretUid, epinioServer }: { secretUid?: string; epinioServer: Promise<EpinioServer> },
): Promise<string[]> {
  const uids = [secretUid, (await unlessForbidden(epinioServer))?.uid].flatMap((uid) => uid || []);
  if (uids.length > 0) return uids;
  const found = await unlessForbidden(api.get({ apiVersion: 'v1', plural: 'namespaces' }, namespace));
  return [textAt(found, 'metadata', 'uid') || sha256(`${server} ${namespace}`)];
}
