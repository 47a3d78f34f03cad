import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, UserError } from '../model/problem.ts';

/** `address` is what `--listen` takes: `PORT`, `:PORT` or `HOST:PORT`. Gives the port, which the system picks for 0. */
export async function listenOn(server: Server, address: string): Promise<number> {
  const [, host, port] = /^(?:\[?([^[\]]*)\]?:)?(\d{1,5})$/.exec(address) ?? [];
  if (!port || Number(port) > 65535)
    throw new UserError(`--listen: "${address}" is not an address`, 'write :8080 or 127.0.0.1:8080');
  try {
    await once(server.listen(Number(port), host || undefined), 'listening');
  } catch (thrown) {
    throw new UserError(`cannot listen on ${address} (${messageOf(thrown)})`, 'give --listen another address');
  }
  return (server.address() as AddressInfo).port;
}
