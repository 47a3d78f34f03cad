import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, UserError } from '../../model/problem.ts';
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

/** `address` is `PORT`, `:PORT` or `HOST:PORT`. */
export async function serveStatus(address: string, status: Status): Promise<{ port: number; close(): void }> {
  const [, host, port] = /^(?:\[?([^[\]]*)\]?:)?(\d{1,5})$/.exec(address) ?? [];
  if (!port || Number(port) > 65535)
    throw new UserError(`--listen: "${address}" is not an address; write :8080 or 127.0.0.1:8080`);
  const server = createServer((request, response) => {
    const [code, body] = answer(request.url?.split('?')[0], status);
    response.writeHead(code, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }).end(body);
  });
  try {
    await once(server.listen(Number(port), host || undefined), 'listening');
  } catch (thrown) {
    throw new UserError(`cannot listen on ${address} (${messageOf(thrown)}); give --listen another address`);
  }
  return { port: (server.address() as AddressInfo).port, close: () => server.close().closeAllConnections() };
}
