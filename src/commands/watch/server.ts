import { createServer } from 'node:http';
import { listenOn } from '../../lib/listen.ts';
import type { Status } from './status.ts';

function answer(path: string | undefined, status: Status): [code: number, body: string] {
  switch (path) {
    case '/healthz':
      return [200, 'ok\n'];
    case '/readyz':
      return status.isReady() ? [200, 'ok\n'] : [503, 'no plan in the last cycle; the log says why\n'];
    case '/metrics':
      return [200, status.metrics()];
    default:
      return [404, 'try /healthz, /readyz or /metrics\n'];
  }
}

export async function serveStatus(address: string, status: Status): Promise<{ port: number; close(): void }> {
  const server = createServer((request, response) => {
    const [code, body] = answer(request.url?.split('?')[0], status);
    response.writeHead(code, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }).end(body);
  });
  return { port: await listenOn(server, address), close: () => server.close().closeAllConnections() };
}
