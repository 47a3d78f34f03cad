import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { openConnection } from '../http/connection.ts';
import {
  type Connection,
  type ConnectionOptions,
  type HttpRequest,
  type HttpResponse,
  isLoopback,
} from '../http/request.ts';
import type { KubeContext } from './context.ts';
import { readCredentials } from './credentials.ts';

/** What a request to the API server needs. */
interface KubeLogin {
  headers: Record<string, string>;
  options: ConnectionOptions;
}

/** An authenticated connection to the API server. */
export interface KubeSession extends Connection {
  /** Without credentials or a trailing slash. It may have a path, as behind Rancher. */
  readonly server: string;
  readonly identity: string;
  login(): Promise<KubeLogin>;
}

function parseServerUrl({ cluster }: KubeContext): URL {
  const address = cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol === 'https:' || url?.protocol === 'http:') return url;
  throw new UserError(`the server of the kubeconfig's cluster "${cluster.name}" is no URL`, 'write https://HOST:PORT');
}

/** Logs in at the first request, and again only when the server stops accepting credentials that it took before. */
export function openSession(runtime: Runtime, context: KubeContext, timeoutMs: number): KubeSession {
  const url = parseServerUrl(context);
  const server = `${url.origin}${url.pathname.replace(/\/+$/, '')}`;
  const connections = new Map<string, Connection>();
  const accepted = new WeakSet<KubeLogin>();
  let current: Promise<KubeLogin> | undefined;
  let closed = false;

  async function logIn(): Promise<KubeLogin> {
    const { headers, ca, cert, key } = await readCredentials(runtime, context, timeoutMs);
    if (headers.authorization && url.protocol === 'http:' && !isLoopback(url.host)) {
      throw new UserError(`${server} would get the credentials of ${context.identity} unencrypted`, 'use https://');
    }
    const { skipTLSVerify: insecure, tlsServerName: servername, proxyUrl: proxy } = context.cluster;
    const trust = ca ? { ca: [ca], onlyCa: true } : {};
    return { headers, options: { timeoutMs, host: url.host, ...trust, insecure, cert, key, servername, proxy } };
  }

  function login(): Promise<KubeLogin> {
    current ??= logIn();
    return current;
  }

  async function sendAs(who: KubeLogin, request: HttpRequest): Promise<HttpResponse> {
    // When one of several reads fails, the others may still be under way.
    if (closed) throw new UserError('the connection was closed');
    const certificate = String(who.options.cert);
    const connection = connections.get(certificate) ?? openConnection(runtime, who.options);
    connections.set(certificate, connection);
    const response = await connection.send({ ...request, headers: { ...request.headers, ...who.headers } });
    if (response.status !== 401) accepted.add(who);
    return response;
  }

  return {
    server,
    identity: context.identity,
    login,
    async send(request) {
      const used = login();
      const who = await used;
      const response = await sendAs(who, request);
      if (response.status !== 401 || !accepted.has(who)) return response;
      if (current === used) current = undefined;
      return sendAs(await login(), request);
    },
    async close() {
      closed = true;
      await Promise.all([...connections.values()].map((connection) => connection.close()));
    },
  };
}
