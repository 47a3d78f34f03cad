import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

/**
 * A loopback TCP port for a program to listen on. It lies below the range that the kernel hands out, and this process
 * holds the UDP port of that number until it exits, so that a parallel run cannot pick it too.
 */
export async function freePort() {
  for (;;) {
    const port = randomInt(15_000, 30_000);
    const claim = createSocket('udp4').unref();
    try {
      await once(claim.bind(port, '127.0.0.1'), 'listening');
      const trial = createServer().listen(port, '127.0.0.1');
      await once(trial, 'listening');
      await once(trial.close(), 'close');
      return port;
    } catch (error) {
      claim.close();
      if (error.code !== 'EADDRINUSE') throw error;
    }
  }
}
