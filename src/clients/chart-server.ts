// Talks to `chartsync serve`. docs/reference/chart-server.md describes its routes.
import { at, parseObject, textAt } from '../lib/data.ts';
import { repositoryName } from '../model/location.ts';
import { UserError } from '../model/problem.ts';
import { failed, type Result } from '../model/reason.ts';
import type { Runtime } from '../model/runtime.ts';
import type { ChartServerFault } from '../model/target.ts';
import { openConnection } from './http/connection.ts';
import { describeResponse, NetworkError } from './http/errors.ts';
import { type Connection, type HttpRequest, type HttpResponse, toAddress } from './http/request.ts';
import { resourcePath } from './kube/api.ts';
import type { KubeSession } from './kube/session.ts';
import { isDigest } from './oci/manifest.ts';
import { joinPath, parseRegistryUrl } from './oci/reference.ts';
import type { ChartStore, Resolution } from './oci/registry.ts';

/** Names the Service, and every other object that `setup` installs for the server. */
export const SERVER_NAME = 'chartsync-server';

/** On each of the server's answers. It tells the server's own 404 from that of a proxy before it. */
export const SERVER_HEADER = 'chartsync-server';

/** Every plan may ask, so a server behind a firewall that drops packets must not cost the whole time limit. */
const DESCRIBE_TIMEOUT_MS = 15_000;

export interface ServerInfo {
  /** Of chartsync. */
  version: string;
  /** `oci://HOST/PATH` of the registry that it reads. */
  registry: string;
  /** Of the Secret that names the registry. It is one of the installation's ids. */
  secretUid?: string;
}

export interface ChartServer {
  /** Fails unless the server answers and can read the registry. */
  describe(): Promise<Result<ServerInfo, ChartServerFault['code']>>;
  /** Throws unless the server hands out a chart at this URL of its own. */
  assertServes(url: string): Promise<void>;
  /** The stored charts, for a run that has no login to the registry. It can only read. */
  openStore(info: ServerInfo): ChartStore;
  close(): Promise<void>;
}

export function installedServerUrl(namespace: string): string {
  return `http://${SERVER_NAME}.${namespace}.svc`;
}

/** The Service that a URL names. From outside the cluster, only the API server's proxy reaches it. */
export function parseServiceUrl(url: string): { namespace: string; name: string; port: number } | undefined {
  const parsed = new URL(url);
  const [, name, namespace] = /^([^.]+)\.([^.]+)\.svc(\.cluster\.local)?$/.exec(parsed.hostname) ?? [];
  return name && namespace ? { namespace, name, port: toAddress(parsed).port } : undefined;
}

function proxyUrl(session: KubeSession, url: string): string | undefined {
  const service = parseServiceUrl(url);
  if (!service) return undefined;
  const { protocol, pathname } = new URL(url);
  const name = `${protocol === 'https:' ? 'https:' : ''}${service.name}:${service.port}`;
  const path = resourcePath({ apiVersion: 'v1', plural: 'services', namespace: service.namespace }, name);
  return `${session.server}${path}/proxy${pathname.replace(/\/$/, '')}`;
}

/** Says why something else than the server answered, or why the server cannot work. */
function explainResponse(url: string, response: HttpResponse): { failure: ChartServerFault } {
  const said = describeResponse(response);
  const service = parseServiceUrl(url);
  const status = parseObject(response.body);
  const look = service
    ? `look at its Pods with kubectl --namespace ${service.namespace} describe deployment ${service.name}, and at their logs`
    : 'look at its log';
  if (response.headers[SERVER_HEADER]) {
    return failed('chart-server-down', `the chart server at ${url} does not work (${said})`, look);
  }
  if (response.status === 404 && textAt(status, 'details', 'kind') === 'services') {
    return failed('chart-server-absent', `there is no chart server at ${url}`, 'install it with chartsync setup');
  }
  if (/^(no endpoints available for service|endpoints ".*" not found)/.test(textAt(status, 'message'))) {
    return failed('chart-server-down', `the chart server at ${url} has no ready Pod`, look);
  }
  if (textAt(status, 'reason') === 'Forbidden') {
    const fact = `this identity may not reach the chart server at ${url}`;
    return failed('chart-server-unchecked', fact, 'chartsync setup installs the server, and grants the right');
  }
  return failed('chart-server-unchecked', `the chart server at ${url} could not be reached (${said})`, look);
}

/** Does no I/O until it is used. `url` is the one that Epinio uses. */
export function openChartServer(runtime: Runtime, session: KubeSession, url: string, timeoutMs: number): ChartServer {
  const proxied = proxyUrl(session, url);
  const connection: Connection = proxied
    ? { send: session.send, close: async () => {} }
    : openConnection(runtime, { timeoutMs });
  const send = (path: string, request?: Partial<HttpRequest>) =>
    connection.send({ method: 'GET', url: new URL(`${proxied ?? url}${path}`), ...request });

  /** Undefined only when the server itself says that there is no such thing. */
  async function read(path: string): Promise<Buffer | undefined> {
    const response = await send(path);
    if (response.headers[SERVER_HEADER] && response.status === 200) return response.body;
    if (response.headers[SERVER_HEADER] && response.status === 404) return undefined;
    const { fact, wayOut } = explainResponse(url, response).failure;
    throw new UserError(fact, wayOut);
  }

  async function readField(path: string, field: string): Promise<unknown> {
    const value = at(parseObject((await read(path)) ?? ''), field);
    if (value !== undefined) return value;
    throw new UserError(`the chart server at ${url} does not know this request`, 'upgrade it with chartsync setup');
  }

  async function resolve(repository: string, tag: string): Promise<Resolution> {
    try {
      const path = `/v1/${repository}/tags/${encodeURIComponent(tag)}`;
      const resolution = await readField(path, 'resolution');
      const [state, manifest] = [textAt(resolution, 'state'), at(resolution, 'manifest')];
      if (state === 'absent') return { state };
      if (isDigest(manifest)) return { state: 'present', manifest };
      return { state: state === 'denied' ? state : 'unknown', reason: textAt(resolution, 'reason') };
    } catch (thrown) {
      if (thrown instanceof UserError) return { state: 'unknown', reason: thrown.message };
      throw thrown;
    }
  }

  const refuseWrite = (): never => {
    throw new UserError("this identity has no login to Epinio's registry", 'apply with the identity chartsync-apply');
  };

  return {
    async describe() {
      const late = AbortSignal.timeout(Math.min(timeoutMs, DESCRIBE_TIMEOUT_MS));
      try {
        const response = await send('/v1/info', { signal: AbortSignal.any([runtime.signal, late]) });
        const info = response.headers[SERVER_HEADER] && response.status === 200 && parseObject(response.body);
        if (!info) return explainResponse(url, response);
        const [version, registry] = [textAt(info, 'version'), textAt(info, 'registry')];
        return { value: { version, registry, secretUid: textAt(info, 'secretUid') || undefined } };
      } catch (thrown) {
        if (!(thrown instanceof NetworkError)) throw thrown;
        const cause = late.aborted ? 'it did not answer in time' : thrown.message;
        return failed('chart-server-unchecked', `the chart server at ${url} could not be reached: ${cause}`);
      }
    },

    async assertServes(chartUrl) {
      const response = await send(chartUrl.slice(url.length));
      if (response.headers[SERVER_HEADER] && response.status === 200) return;
      throw new UserError(
        `the chart server does not hand out ${chartUrl}: ${describeResponse(response)}`,
        'run chartsync setup to check the server, and apply again',
      );
    },

    openStore: ({ registry }) => ({
      resolve,
      pull: (repository, reference) => read(`/v1/${repository}/archives/${encodeURIComponent(reference)}`),
      push: refuseWrite,
      removeAll: refuseWrite,
      shared: {
        async isUsedByOthers(repository, reference, ownIds) {
          const query = new URLSearchParams(ownIds.map((id): [string, string] => ['id', id]));
          const path = `/v1/${repository}/users/${encodeURIComponent(reference)}?${query}`;
          return (await readField(path, 'isUsedByOthers')) === true;
        },
        markShared: refuseWrite,
        async lacks(path, tag) {
          const repository = path.slice(path.lastIndexOf('/') + 1);
          const isInPath = path === joinPath(parseRegistryUrl(registry)?.path ?? '', repository);
          // The server says nothing about other repositories, since apps' images are among them.
          if (!isInPath || !repository.startsWith(repositoryName(''))) return false;
          return (await resolve(repository, tag)).state === 'absent';
        },
      },
      close: connection.close,
    }),

    close: connection.close,
  };
}
