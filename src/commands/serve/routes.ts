// What the server answers. A request names one chart's repository, and no part of its path reaches the registry unchecked.
import pLimit from 'p-limit';
import manifest from '../../../package.json' with { type: 'json' };
import { unpackChart } from '../../chart/archive.ts';
import { chartDigest } from '../../chart/digest.ts';
import type { ServerInfo } from '../../clients/chart-server.ts';
import { isDigest, sha256Digest } from '../../clients/oci/manifest.ts';
import { repositoryFault, tagFault } from '../../clients/oci/reference.ts';
import type { ChartStore, Resolution } from '../../clients/oci/registry.ts';
import { parseServedUrl, repositoryName, type ServedChart, shortDigest, toOciTag } from '../../model/location.ts';
import { UserError } from '../../model/problem.ts';
import type { ConnectedRegistry } from '../../targets/cluster/registry.ts';

export interface ServerReply {
  status: number;
  type: string;
  body: string | Buffer;
}

/** Throws a `UserError` when the registry could not be read. */
export type RouteHandler = (registry: ConnectedRegistry) => Promise<ServerReply>;

const MAX_REMEMBERED_DIGESTS = 10_000;
const STORED_PATH = /^\/v1\/(epinio_appchart_[a-z0-9.-]+)\/(tags|archives|users)\/([^/]+)$/;

export const text = (status: number, message: string): ServerReply => ({
  status,
  type: 'text/plain; charset=utf-8',
  // Clients quote the body inside a line of their own.
  body: `${message.replaceAll('\n', '; ')}\n`,
});
const json = (value: object): ServerReply => ({ status: 200, type: 'application/json', body: JSON.stringify(value) });
const archive = (body: Buffer): ServerReply => ({ status: 200, type: 'application/gzip', body });

/** Gives the content digest of an archive, or undefined if it is no chart. Unpacking takes memory, so each waits its turn. */
function digestReader(): (bytes: Buffer) => Promise<string | undefined> {
  const known = new Map<string, string | undefined>();
  const inTurn = pLimit(1);
  const asNoChart = (thrown: unknown) => (thrown instanceof UserError ? undefined : Promise.reject(thrown));
  return (bytes) =>
    inTurn(async () => {
      const key = sha256Digest(bytes);
      if (known.size >= MAX_REMEMBERED_DIGESTS) known.clear();
      if (!known.has(key)) known.set(key, await unpackChart(bytes).then(chartDigest, asNoChart));
      return known.get(key);
    });
}

/** A failure is thrown, so that the login is read again. */
async function resolve(store: ChartStore, repository: string, tag: string): Promise<Resolution> {
  const resolution = await store.resolve(repository, tag);
  if (resolution.state === 'unknown') throw new UserError(resolution.reason);
  return resolution;
}

async function describeServer({ url, store, secretUid }: ConnectedRegistry): Promise<ServerReply> {
  // Any answer about a tag shows that the registry takes the login.
  await resolve(store, repositoryName('chartsync-probe'), '0');
  return json({ version: manifest.version, registry: url, secretUid } satisfies ServerInfo);
}

function storedRoute(repository: string, part: string, reference: string, query: URLSearchParams): RouteHandler {
  return async ({ store }) => {
    if (part === 'tags') return json({ resolution: await resolve(store, repository, reference) });
    if (part === 'users') {
      return json({ isUsedByOthers: await store.shared?.isUsedByOthers(repository, reference, query.getAll('id')) });
    }
    const bytes = await store.pull(repository, reference);
    return bytes ? archive(bytes) : text(404, `the registry has no chart ${repository}:${reference}`);
  };
}

/** Gives the function that finds a request's route, or the reply to a request that has none. */
export function createRoutes(): (path: string, query: URLSearchParams) => RouteHandler | ServerReply {
  const readDigest = digestReader();

  // Epinio keeps any answer below 400 until it restarts, so nothing but the right chart may get one.
  const tarballRoute =
    ({ name, version, digest }: ServedChart): RouteHandler =>
    async ({ store }) => {
      const bytes = await store.pull(repositoryName(name), toOciTag(version));
      if (!bytes) return text(404, `the registry has no chart ${version} of the AppChart ${name}`);
      if (shortDigest((await readDigest(bytes)) ?? '') === digest) return archive(bytes);
      return text(
        409,
        `the registry holds other content as chart ${version} of the AppChart ${name}; run chartsync plan`,
      );
    };

  return (path, query) => {
    if (path === '/v1/info') return describeServer;
    const served = parseServedUrl(`http://server${path}`);
    if (served?.server === 'http://server') {
      const fault = repositoryFault(repositoryName(served.name)) ?? tagFault(toOciTag(served.version));
      return fault ? text(400, fault) : tarballRoute(served);
    }
    const [, repository, part = '', reference = ''] = STORED_PATH.exec(path) ?? [];
    if (!repository) return text(404, 'this server hands out only /epinio_appchart_NAME/DIGEST/NAME-VERSION.tgz');
    const fault =
      repositoryFault(repository) ?? (part !== 'tags' && isDigest(reference) ? undefined : tagFault(reference));
    return fault ? text(400, fault) : storedRoute(repository, part, reference, query);
  };
}
