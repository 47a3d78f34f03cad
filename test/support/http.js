import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { localhostCertificate } from './certificates.js';

const agents = { http: new http.Agent({ keepAlive: true }), https: new https.Agent({ keepAlive: true }) };

/** An agent that keeps connections to `url` open. A TLS handshake costs more than most requests. */
export const keptAlive = (url) => (String(url).startsWith('https:') ? agents.https : agents.http);

/**
 * One request, on a connection of its own unless `agent` is given.
 * Gives `{ status, headers, body }`, with `text` and `json` made on demand.
 */
export async function request(url, { body, ...options } = {}) {
  const sent = (String(url).startsWith('https:') ? https : http).request(url, { agent: false, ...options });
  if (body?.length) sent.setHeader('content-length', Buffer.byteLength(body));
  const [response] = await once(sent.on('error', () => {}).end(body), 'response');
  return {
    status: response.statusCode,
    headers: response.headers,
    body: await buffer(response),
    get text() {
      return this.body.toString();
    },
    get json() {
      return this.headers['content-type']?.includes('json') && this.body.length ? JSON.parse(this.text) : undefined;
    },
  };
}

export function basic(username, password) {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

/** Where clients prefer a larger curve, the handshakes take several times as long. */
const FAST_CURVE = 'P-256';

/** Serves `handler(request, response)` on loopback. `tls` is a boolean, or what `serverCertificate` gave. */
export async function serve(handler, { tls = false } = {}) {
  const certificate = tls === true ? await localhostCertificate() : tls || undefined;
  const server = certificate
    ? https.createServer({ cert: certificate.cert, key: certificate.key, ecdhCurve: FAST_CURVE }, handler)
    : http.createServer(handler);
  // A loaded machine must not find a kept-alive connection closed under it.
  server.keepAliveTimeout = 0;
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  return {
    server,
    port,
    host: `localhost:${port}`,
    url: `${certificate ? 'https' : 'http'}://localhost:${port}`,
    ca: certificate?.ca,
    caFile: certificate?.caFile,
    async stop() {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
