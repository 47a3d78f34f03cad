import { request } from 'node:http';
import { BlockList, isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { withWayOut } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { urlAuth } from './auth.ts';
import { NetworkError } from './errors.ts';
import { type Address, addressOf, isLoopback } from './hosts.ts';

export interface ProxyServer {
  /** Without credentials. */
  url: URL;
  /** To send to the proxy, and to nobody else. */
  headers: Record<string, string>;
}

function inSubnet(host: string, network: string, bits: number): boolean {
  const family = isIP(host) === 6 ? 'ipv6' : 'ipv4';
  if (!isIP(host) || isIP(host) !== isIP(network) || bits > (family === 'ipv6' ? 128 : 32)) return false;
  const subnet = new BlockList();
  subnet.addSubnet(network, bits, family);
  return subnet.check(host, family);
}

function exempts(entry: string, { host, port }: Address): boolean {
  if (entry === '*' || entry === host) return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return inSubnet(host, network, Number(bits));
  const [, name, onlyPort] = /^(?:\*?\.)?\[?(.+?)\]?(?::(\d+))?$/.exec(entry) ?? [];
  if (!name || (onlyPort && Number(onlyPort) !== port)) return false;
  return host === name || (!isIP(host) && host.endsWith(`.${name}`));
}

function readProxy(runtime: Runtime, text: string, origin: string): ProxyServer {
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  if (!url || !/^https?:$/.test(url.protocol)) {
    // The value is not quoted, since it may hold a password.
    const advice = 'write http://HOST:PORT or https://HOST:PORT, with any user and password percent-encoded';
    throw new NetworkError(withWayOut(`${origin} is not the URL of an HTTP proxy`, advice), 'rejected');
  }
  const authorization = urlAuth(runtime.secrets, url);
  return { url: new URL(url.origin), headers: authorization ? { 'proxy-authorization': authorization } : {} };
}

/** The proxy for an http, https, ws or wss URL: `configured` if given, else the environment's. */
export function proxyFor(runtime: Runtime, url: URL, configured?: string): ProxyServer | undefined {
  if (configured) return readProxy(runtime, configured.trim(), 'the configured proxy');
  const variable = (name: string) => (runtime.env[name.toLowerCase()] || runtime.env[name] || '').trim();
  const name = url.protocol === 'https:' || url.protocol === 'wss:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  if (!variable(name) || isLoopback(url.host)) return undefined;
  const exemptions = variable('NO_PROXY')
    .toLowerCase()
    .split(/[\s,]+/);
  if (exemptions.some((entry) => exempts(entry, addressOf(url)))) return undefined;
  return readProxy(runtime, variable(name), name);
}

/** Turns a connection to the proxy into one to `url`. */
export function tunnelThrough(proxy: ProxyServer, socket: Duplex, url: URL): Promise<Duplex> {
  const target = `${url.hostname}:${addressOf(url).port}`;
  return new Promise((resolve, reject) => {
    const headers = { host: target, connection: 'keep-alive', ...proxy.headers };
    request({ method: 'CONNECT', path: target, headers, createConnection: () => socket })
      .on('error', reject)
      .on('connect', ({ statusCode = 0 }) => {
        if (statusCode >= 200 && statusCode < 300) return resolve(socket);
        const advice =
          statusCode === 407
            ? "check the user and password in the proxy's URL"
            : 'check the address, or add the host to NO_PROXY';
        const message = withWayOut(
          `the proxy ${proxy.url.host} answered ${statusCode} when asked for ${target}`,
          advice,
        );
        reject(new NetworkError(message, statusCode >= 500 ? 'unreachable' : 'rejected'));
      })
      .end();
  });
}
