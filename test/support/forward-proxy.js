import { connect } from 'node:net';
import { serve } from './http.js';

/**
 * What HTTPS_PROXY names. Whatever host is asked for, it tunnels to `port` on loopback, and it answers plain requests
 * itself. `requests` holds each `{ method, target, headers }`.
 */
export async function startForwardProxy({ port, authorization, tls } = {}) {
  const requests = [];
  function admits({ method, url, headers }) {
    requests.push({ method, target: url, headers });
    return headers['proxy-authorization'] === authorization;
  }

  const proxy = await serve((request, response) => response.writeHead(admits(request) ? 200 : 407).end('proxy'), {
    tls,
  });
  proxy.server.on('connect', (request, client) => {
    client.on('error', () => {});
    if (!admits(request)) return client.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    const upstream = connect(port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    upstream.on('error', () => client.destroy());
    client.on('close', () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  });
  return { ...proxy, requests };
}
