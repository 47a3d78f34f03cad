import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { NetworkError } from '../../src/clients/http/errors.ts';
import { serve, startProxy, waitFor } from '../support/index.js';
import { forTest, plainStream, testConnection } from '../support/network.js';

const mock = (intercept) => forTest(startProxy({ intercept }));
/** Gives the replies in turn, and the last one for ever. */
const inTurn = (...replies) => mock(() => (replies.length > 1 ? replies.shift() : replies[0]));

afterEach(() => vi.useRealTimers());

describe('an exchange', () => {
  it('keeps one connection alive, also after a HEAD', async () => {
    const server = await inTurn({ body: 'ok' });
    let connections = 0;
    server.server.on('connection', () => connections++);
    const { send } = testConnection();
    for (const method of ['HEAD', 'GET', 'HEAD', 'POST', 'DELETE', 'HEAD']) await send(method, server.url);
    expect(connections).toBe(1);
  });

  it('carries large bodies and text that is not ASCII both ways', async () => {
    const server = await mock(({ body }) => ({ body, headers: { 'X-Twice': ['a', 'b'] } }));
    const { send } = testConnection();
    const bytes = randomBytes(3_000_001);
    const response = await send('PUT', server.url, { body: bytes });
    expect(response.body.equals(bytes)).toBe(true);
    expect(response.headers['x-twice']).toBe('a, b');
    expect(String((await send('POST', server.url, { body: 'héllo' })).body)).toBe('héllo');
  });

  it.each([
    ['announced', (response) => response.writeHead(200, { 'content-length': 2 ** 40 }).write('x')],
    ['endless', (response) => response.on('drain', () => response.write(Buffer.alloc(1e6))).write(Buffer.alloc(1e6))],
  ])('refuses a response that is too large: %s', async (_, answer) => {
    const server = await forTest(serve((_, response) => answer(response)));
    const { send, waits } = testConnection();
    await expect(send('GET', server.url, { maxBytes: 2 * 2 ** 20 })).rejects.toThrow(/larger than the limit of 2 MiB/);
    expect(waits).toEqual([]);
  });

  it.each(['close', 'keep-alive'])('never takes a part for the whole (connection: %s)', async (connection) => {
    const server = await forTest(
      serve(({ socket }) =>
        socket.end(`HTTP/1.1 200 OK\r\nconnection: ${connection}\r\ncontent-length: 99999\r\n\r\nx`),
      ),
    );
    await expect(testConnection().send('GET', server.url)).rejects.toMatchObject({ failure: 'broken' });
  });

  it('refuses a header with a line break, without quoting it', async () => {
    const server = await inTurn({});
    const headers = { authorization: 'Bearer MARKER\nx: y' };
    const thrown = await testConnection()
      .send('GET', server.url, { headers })
      .catch((error) => error);
    expect(thrown.message).toMatch(/line break/);
    expect(thrown.message).not.toContain('MARKER');
    expect(server.requests).toEqual([]);
  });

  it('ends when the run is aborted, unless the request has a signal of its own', async () => {
    const server = await inTurn('hang', { status: 204 });
    const { send, runtime } = testConnection();
    const hanging = send('GET', server.url);
    await waitFor(() => server.requests[0]?.status);
    runtime.controllers.signal.abort();
    await expect(hanging).rejects.toMatchObject({ failure: 'stopped' });
    expect((await send('GET', server.url, { signal: new AbortController().signal })).status).toBe(204);
  });
});

describe('the time limit', () => {
  it('ends a hang, and tries a read once more', async () => {
    const server = await inTurn('hang');
    const { send, waits } = testConnection({ timeoutMs: 100 });
    await expect(send('GET', server.url)).rejects.toThrow(/timed out after 0.1 s\n.*--request-timeout/);
    expect(waits).toHaveLength(1);
  });

  it('ends a dial that hangs', async () => {
    const { send } = testConnection({ timeoutMs: 50, dial: () => new Promise(() => {}) });
    await expect(send('POST', 'http://registry.invalid/')).rejects.toMatchObject({ failure: 'timeout' });
  });

  it('ends a trickle', async () => {
    const server = await forTest(
      serve(async (_, response) => {
        while (!response.destroyed) await sleep(10, response.write('x'));
      }),
    );
    await expect(testConnection({ timeoutMs: 200 }).send('POST', server.url)).rejects.toThrow(/timed out/);
  });

  it.each(['upload', 'download'])('lets a slow %s outlast it', async (direction) => {
    const bytes = Buffer.alloc(40 * 64 * 1024);
    const server = await inTurn({ body: direction === 'download' ? bytes : '' });
    // Each piece takes 50 ms, so the whole takes twice the limit.
    async function dial() {
      const stream = plainStream(server.port);
      const [write, push] = [stream._write.bind(stream), stream.push.bind(stream)];
      let queue = Promise.resolve();
      stream._write = (...args) => setTimeout(write, 50, ...args);
      stream.push = (chunk) => {
        queue = queue.then(() => sleep(50)).then(() => push(chunk));
        return true;
      };
      return stream;
    }
    const { send } = testConnection({ timeoutMs: 1000, dial });
    const response = await send('PUT', server.url, { body: direction === 'upload' ? bytes : '' });
    expect(response.body.length + server.requests[0].body.length).toBe(bytes.length);
  });
});

describe('retries', () => {
  it.each([{ status: 500 }, { status: 503 }, { status: 429 }, 'reset'])('repeat a read after %j', async (fault) => {
    const server = await inTurn(fault, { body: 'ok' });
    expect((await testConnection().send('GET', server.url)).status).toBe(200);
  });

  it.each([400, 401, 403, 404, 409, 501])('leave a %i alone', async (status) => {
    const server = await inTurn({ status });
    expect((await testConnection().send('GET', server.url)).status).toBe(status);
    expect(server.requests).toHaveLength(1);
  });

  it.each([
    [{ status: 503 }, undefined, 1],
    ['reset', undefined, 1],
    [{ status: 429 }, undefined, 2],
    ['reset', true, 2],
  ])('after %j, a write with repeatable=%s is sent %i times', async (fault, repeatable, count) => {
    const server = await inTurn(fault, {});
    await testConnection()
      .send('POST', server.url, { body: 'x', repeatable })
      .catch((thrown) => expect(thrown).toBeInstanceOf(NetworkError));
    expect(server.requests).toHaveLength(count);
  });

  it('repeat a write that never left, and give up within two seconds of waiting', async () => {
    const dial = vi.fn(() => Promise.reject(Object.assign(new Error('refused'), { code: 'ECONNREFUSED' })));
    const { send, waits } = testConnection({ dial });
    await expect(send('POST', 'http://registry.invalid/')).rejects.toThrow(/cannot reach registry.invalid: .*refused/);
    expect(dial).toHaveBeenCalledTimes(4);
    expect(waits).toEqual(waits.toSorted((a, b) => a - b));
    expect(waits.reduce((sum, ms) => sum + ms)).toBeLessThan(2000);
  });

  it('wait as Retry-After asks, up to a minute', async () => {
    vi.useFakeTimers({ toFake: ['Date'], now: Date.parse('2030-01-01T00:00:00Z') });
    const asking = (value) => ({ status: 429, headers: { 'retry-after': value } });
    const server = await inTurn(asking('7'), asking('Tue, 01 Jan 2030 00:00:30 GMT'), asking('3600'), {});
    const { send, waits } = testConnection();
    expect((await send('GET', server.url)).status).toBe(429);
    expect(waits).toEqual([7000, 30_000]);
  });

  it('stop, even in mid-wait, when the run is stopping', async () => {
    const server = await inTurn({ status: 503, headers: { 'retry-after': '60' } });
    const { send, runtime } = testConnection({ sleep: undefined });
    const sending = send('GET', server.url);
    await waitFor(() => runtime.logs.length);
    runtime.controllers.stopping.abort();
    expect((await sending).status).toBe(503);
    expect(server.requests).toHaveLength(1);
  });

  it.each(['reset', { status: 429 }])('leave a host alone for a while that keeps failing with %j', async (fault) => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const [server, other] = [await inTurn(fault), await inTurn({})];
    const { send } = testConnection();
    for (let chart = 0; chart < 99; chart++) await send('GET', server.url).catch(() => {});
    await expect(send('GET', server.url)).rejects.toThrow(server.host);
    expect(server.requests).toHaveLength(12);
    expect((await send('GET', other.url)).status).toBe(200);

    server.intercept = () => ({});
    vi.advanceTimersByTime(10_000);
    expect((await send('GET', server.url)).status).toBe(200);
  });
});

describe('redirects', () => {
  const to = (location, status = 307) => ({ status, headers: { location } });
  const headers = { authorization: 'Basic eA==', 'impersonate-user': 'x', accept: 'text/plain' };

  it('keep credentials on the same origin only', async () => {
    const other = await inTurn({ body: 'there' });
    const server = await inTurn(to('/next', 301), to(`${other.url}/blob?X-Amz-Signature=MARKER&MARKER2`));
    const { send, runtime } = testConnection();
    const response = await send('GET', server.url, { headers });
    expect([String(response.body), response.url.host]).toEqual(['there', other.host]);
    expect(server.requests[1].headers).toMatchObject(headers);
    expect(Object.keys(other.requests[0].headers).sort()).toEqual(['accept', 'connection', 'host', 'user-agent']);
    expect(runtime.logs.at(-1).message).toContain('/blob?X-Amz-Signature=***&*** -> 200');
    expect(JSON.stringify(runtime.logs)).not.toContain('MARKER');
  });

  it('never turn a write into a read, or take it to another origin', async () => {
    const other = await inTurn({});
    const server = await inTurn(to('/a'), to('/b', 302), to(other.url));
    const { send } = testConnection();
    expect((await send('POST', server.url, { body: 'x' })).status).toBe(302);
    expect(String(server.requests[1].body)).toBe('x');
    expect((await send('POST', server.url, { body: 'x' })).status).toBe(307);
    expect(other.requests).toEqual([]);
  });

  it('end a loop, and refuse another scheme', async () => {
    const { send } = testConnection();
    await expect(send('GET', (await inTurn(to('/'))).url)).rejects.toThrow(/more than 10 times/);
    await expect(send('GET', (await inTurn(to('ftp://files.invalid/'))).url)).rejects.toThrow(/only http and https/);
  });
});
