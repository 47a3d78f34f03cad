import { once } from 'node:events';
import { connect, isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { checkServerIdentity, connect as connectTls, type ConnectionOptions as TlsOptions } from 'node:tls';
import { withWayOut } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import { explainConnectFailure, NetworkError } from './errors.ts';
import { addressOf, isOnHost } from './hosts.ts';
import { type ProxyServer, proxyFor, tunnelThrough } from './proxy.ts';
import { lazySecureContext } from './trust.ts';
import type { ConnectionOptions } from './types.ts';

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

function tied<Stream extends Duplex>(stream: Stream, signal: AbortSignal): Stream {
  // The errors of a lower layer are reported by the layer above it.
  stream.on('error', () => {});
  if (signal.aborted) stream.destroy();
  signal.throwIfAborted();
  signal.addEventListener('abort', () => stream.destroy(signal.reason));
  return stream;
}

async function openTcp(url: URL, signal: AbortSignal): Promise<Duplex> {
  // Node's own 250 ms for each address of a name are too few for a distant host.
  const options = { ...addressOf(url), noDelay: true, autoSelectFamilyAttemptTimeout: 1500 };
  const socket = tied(connect(options), signal);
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

async function secure(socket: Duplex, url: URL, options: TlsOptions, signal: AbortSignal): Promise<Duplex> {
  if (url.protocol !== 'https:') return socket;
  const host = options.servername || addressOf(url).host;
  const servername = isIP(host) ? undefined : host;
  const secured = tied(connectTls({ ...options, socket, host, servername, ALPNProtocols: ['http/1.1'] }), signal);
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
      if (dial) return tied(await dial(), signal);
      if (!proxy) return openTcp(target, signal);
      const trust = proxy.url.protocol === 'https:' ? { secureContext: usualContext() } : {};
      const socket = await secure(await openTcp(proxy.url, signal), proxy.url, trust, signal);
      return forwarder ? socket : tunnelThrough(proxy, socket, target);
    }

    function tlsOptions(): TlsOptions {
      return {
        secureContext: isOwn ? ownContext() : usualContext(),
        rejectUnauthorized: !insecure,
        servername,
        checkServerIdentity(name, certificate) {
          const mismatch = checkServerIdentity(name, certificate);
          return mismatch && endpoint ? checkServerIdentity(addressOf(target).host, certificate) : mismatch;
        },
      };
    }

    return {
      place,
      forwarder,
      async open(signal) {
        try {
          const socket = await openBytes(signal);
          return url.protocol === 'https:' ? await secure(socket, url, tlsOptions(), signal) : socket;
        } catch (thrown) {
          throw explainConnectFailure(thrown, place);
        }
      },
    };
  };
}
