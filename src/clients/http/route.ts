// Opens the byte stream to a host: over TCP or a tunnel, through a proxy if one is set, and with TLS.
import { once } from 'node:events';
import { request } from 'node:http';
import { BlockList, connect, isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { checkServerIdentity, connect as connectTls, type ConnectionOptions as TlsOptions } from 'node:tls';
import { withWayOut } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { explainConnectFailure, NetworkError } from './errors.ts';
import { type Address, type ConnectionOptions, isLoopback, isOnHost, toAddress, urlAuth } from './request.ts';
import { lazySecureContext } from './trust.ts';

interface ProxyServer {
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

function matchesNoProxy(entry: string, { host, port }: Address): boolean {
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
  if (exemptions.some((entry) => matchesNoProxy(entry, toAddress(url)))) return undefined;
  return readProxy(runtime, variable(name), name);
}

/** Turns a connection to the proxy into one to `url`. */
function tunnelThrough(proxy: ProxyServer, socket: Duplex, url: URL): Promise<Duplex> {
  const target = `${url.hostname}:${toAddress(url).port}`;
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

/** A host that drops packets is given up long before a slow server would be. */
const TCP_TIMEOUT_MS = 10_000;

/** How the bytes get to one origin. */
export interface NetworkRoute {
  /** For messages: the host, and the way to it when that is not direct. */
  place: string;
  /** Set when the stream ends at a proxy, which needs whole URLs. */
  forwarder?: ProxyServer;
  /** Rejects with a `NetworkError`. Aborting the signal destroys whatever has been opened. */
  open(signal: AbortSignal): Promise<Duplex>;
}

function destroyOnAbort<Stream extends Duplex>(stream: Stream, signal: AbortSignal): Stream {
  // The errors of a lower layer are reported by the layer above it.
  stream.on('error', () => {});
  if (signal.aborted) stream.destroy();
  signal.throwIfAborted();
  signal.addEventListener('abort', () => stream.destroy(signal.reason));
  return stream;
}

async function openTcp(url: URL, signal: AbortSignal): Promise<Duplex> {
  // Node's own 250 ms for each address of a name are too few for a distant host.
  const options = { ...toAddress(url), noDelay: true, autoSelectFamilyAttemptTimeout: 1500 };
  const socket = destroyOnAbort(connect(options), signal);
  const timer = setTimeout(() => {
    const message = withWayOut(
      `cannot reach ${url.host}: no answer in ${TCP_TIMEOUT_MS / 1000} s`,
      'check the address, the firewall, and HTTPS_PROXY if this network needs a proxy',
    );
    socket.destroy(new NetworkError(message, 'timeout'));
  }, TCP_TIMEOUT_MS);
  await once(socket, 'connect').finally(() => clearTimeout(timer));
  return socket;
}

async function startTls(socket: Duplex, url: URL, options: TlsOptions, signal: AbortSignal): Promise<Duplex> {
  if (url.protocol !== 'https:') return socket;
  const host = options.servername || toAddress(url).host;
  const servername = isIP(host) ? undefined : host;
  const secured = destroyOnAbort(
    connectTls({ ...options, socket, host, servername, ALPNProtocols: ['http/1.1'] }),
    signal,
  );
  await once(secured, 'secureConnect');
  return secured;
}

export function createRouter(runtime: Runtime, options: ConnectionOptions): (url: URL) => NetworkRoute {
  const ownContext = lazySecureContext(runtime, options);
  const usualContext = lazySecureContext(runtime, options.onlyCa ? {} : { ca: options.ca });
  if (options.cert && !options.host) throw new Error('a client certificate needs the host that it is for');

  return (url) => {
    const isOwn = options.host === undefined || isOnHost(url, options.host);
    const {
      dial,
      endpoint,
      insecure,
      servername,
      proxy: configured,
    }: Partial<ConnectionOptions> = isOwn ? options : {};
    const target = endpoint ? new URL(`${url.protocol}//${endpoint}`) : url;
    const proxy = dial ? undefined : proxyFor(runtime, target, configured);
    // Proxies commonly allow CONNECT for TLS only.
    const forwarder = url.protocol === 'http:' && !endpoint ? proxy : undefined;
    const place = [url.host, endpoint && `at ${endpoint}`, proxy && `through the proxy ${proxy.url.host}`]
      .filter(Boolean)
      .join(' ');

    async function openBytes(signal: AbortSignal): Promise<Duplex> {
      if (dial) return destroyOnAbort(await dial(), signal);
      if (!proxy) return openTcp(target, signal);
      const trust = proxy.url.protocol === 'https:' ? { secureContext: usualContext() } : {};
      const socket = await startTls(await openTcp(proxy.url, signal), proxy.url, trust, signal);
      return forwarder ? socket : tunnelThrough(proxy, socket, target);
    }

    function tlsOptions(): TlsOptions {
      return {
        secureContext: isOwn ? ownContext() : usualContext(),
        rejectUnauthorized: !insecure,
        servername,
        checkServerIdentity(name, certificate) {
          const mismatch = checkServerIdentity(name, certificate);
          return mismatch && endpoint ? checkServerIdentity(toAddress(target).host, certificate) : mismatch;
        },
      };
    }

    return {
      place,
      forwarder,
      async open(signal) {
        try {
          const socket = await openBytes(signal);
          return url.protocol === 'https:' ? await startTls(socket, url, tlsOptions(), signal) : socket;
        } catch (thrown) {
          throw explainConnectFailure(thrown, place);
        }
      },
    };
  };
}
