import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { readCaFile } from '../../src/clients/http/trust.ts';
import { startForwardProxy } from '../support/forward-proxy.js';
import { basic, createAuthority, needs, serverCertificate, startProxy, testRuntime } from '../support/index.js';
import { forTest, plainStream, testConnection } from '../support/network.js';

const NAME = 'registry.invalid:5000';
const echo = (tls) => forTest(startProxy({ tls, intercept: ({ body }) => ({ body }) }));

needs('openssl')('the way to a host', () => {
  let local;
  let named;
  let stranger;
  beforeAll(async () => {
    [local, named] = await Promise.all([serverCertificate(), serverCertificate(['registry.invalid'])]);
    stranger = await createAuthority('stranger');
  });

  /** Answers with the name in the client's certificate, or redirects to `?to=`. */
  async function askingForCertificate(rejectUnauthorized) {
    const options = { cert: local.cert, key: local.key, ca: stranger.cert, requestCert: true, rejectUnauthorized };
    const server = createServer(options, ({ url, socket }, response) => {
      const location = url.split('?to=')[1];
      if (location) response.writeHead(302, { location });
      response.end(socket.getPeerCertificate().subject?.CN ?? 'nobody');
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close().closeAllConnections());
    return `localhost:${server.address().port}`;
  }

  it('refuses an unknown authority or a wrong name at the first try', async () => {
    const { send, waits } = testConnection();
    await expect(send('GET', (await echo(local)).url)).rejects.toThrow(/not trusted.*\n.*NODE_EXTRA_CA_CERTS/);
    expect(waits).toEqual([]);
    const trusting = testConnection({ ca: [named.ca] });
    await expect(trusting.send('GET', (await echo(named)).url)).rejects.toThrow(/a name that the certificate holds/);
  });

  it("trusts a server's own certificate, as Epinio's secret holds it", async () => {
    expect((await testConnection({ ca: [local.cert] }).send('GET', (await echo(local)).url)).status).toBe(200);
  });

  it.each(['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE'])('adds to %s, unless one authority is to be alone', async (name) => {
    const server = await echo(local);
    const runtime = testRuntime({ env: { [name]: local.caFile } });
    expect((await testConnection({}, runtime).send('GET', server.url)).status).toBe(200);
    const options = { host: server.host, ca: [stranger.cert] };
    expect((await testConnection(options, runtime).send('GET', server.url)).status).toBe(200);
    await expect(testConnection({ ...options, onlyCa: true }, runtime).send('GET', server.url)).rejects.toThrow(
      /trusted/,
    );
  });

  it('skips verification for the one host only', async () => {
    const [server, other] = [await echo(local), await echo(local)];
    const { send } = testConnection({ host: server.host, insecure: true });
    expect((await send('GET', server.url)).status).toBe(200);
    await expect(send('GET', other.url)).rejects.toThrow(/not trusted/);
  });

  it('shows a client certificate to the one host only', async () => {
    const [host, other] = [await askingForCertificate(true), await askingForCertificate(false)];
    const { cert, key } = await stranger.issue({ commonName: 'admin' });
    const { send } = testConnection({ host, ca: [local.ca], cert, key });
    expect(String((await send('GET', `https://${host}/`)).body)).toBe('admin');
    expect(String((await send('GET', `https://${host}/?to=https://${other}/`)).body)).toBe('nobody');
    const broken = testConnection({ host, cert, key: 'no key' });
    await expect(broken.send('GET', `https://${host}/`)).rejects.toThrow(/client certificate cannot be used/);
  });

  it('says when a port has no TLS, and follows no redirect that drops it', async () => {
    const plain = await echo(false);
    const { send } = testConnection({ ca: [local.ca] });
    await expect(send('GET', `https://${plain.host}`)).rejects.toMatchObject({ failure: 'not-tls' });
    await expect(send('GET', `https://${await askingForCertificate(false)}/?to=${plain.url}`)).rejects.toThrow(
      /no TLS/,
    );
    expect(plain.requests).toEqual([]);
  });

  it.each(['https', 'http'])('speaks %s over a stream that is no socket, and dials again', async (scheme) => {
    const server = await echo(scheme === 'https' && named);
    const streams = [];
    const dial = async () => streams[streams.push(plainStream(server.port)) - 1];
    const { send } = testConnection({ host: NAME, ca: [named.ca], dial });
    const body = randomBytes(8 * 2 ** 20);
    expect((await send('PUT', `${scheme}://${NAME}/`, { body })).body.equals(body)).toBe(true);
    await send('HEAD', `${scheme}://${NAME}/`);
    expect(streams).toHaveLength(1);
    streams[0].destroy(new Error('the tunnel dropped'));
    expect((await send('GET', `${scheme}://${NAME}/`)).status).toBe(200);
    expect(streams).toHaveLength(2);
  });

  it('connects to an endpoint whose certificate has either name', async () => {
    for (const server of [await echo(named), await echo(local)]) {
      await testConnection({ host: NAME, ca: [named.ca], endpoint: server.host }).send('GET', `https://${NAME}/`);
      expect(server.requests[0].headers.host).toBe(NAME);
    }
  });

  it.each([false, true])('tunnels through HTTPS_PROXY (TLS to the proxy: %s)', async (tls) => {
    const server = await echo(named);
    const proxy = await forTest(startForwardProxy({ port: server.port, authorization: basic('me', 'MARKER'), tls }));
    const runtime = testRuntime({ env: { HTTPS_PROXY: proxy.url.replace('//', '//me:MARKER@') } });
    const { send } = testConnection({ ca: [named.ca] }, runtime);
    expect(String((await send('PUT', `https://${NAME}/`, { body: 'x' })).body)).toBe('x');
    await send('GET', `https://${NAME}/`);
    expect(proxy.requests).toMatchObject([{ method: 'CONNECT', target: NAME }]);
    expect(server.requests[0].headers['proxy-authorization']).toBeUndefined();
    expect(JSON.stringify(runtime.logs)).not.toContain('MARKER');
  });

  it('sends plain HTTP to HTTP_PROXY as whole URLs, and explains a 407', async () => {
    const proxy = await forTest(startForwardProxy({ authorization: basic('me', 'right') }));
    const env = { HTTP_PROXY: `me:right@${proxy.host}`, HTTPS_PROXY: `me:wrong@${proxy.host}` };
    const { send } = testConnection({}, testRuntime({ env }));
    expect((await send('GET', `http://${NAME}/a?b`)).status).toBe(200);
    expect(proxy.requests).toMatchObject([{ target: `http://${NAME}/a?b`, headers: { host: NAME } }]);
    await expect(send('GET', `https://${NAME}/`)).rejects.toThrow(/answered 407.*\n.*user and password/);
  });

  it('names a CA file that is missing or holds no certificate', async () => {
    await expect(readCaFile(testRuntime(), 'ca.pem', '--registry-ca')).rejects.toThrow(
      '--registry-ca: cannot read ca.pem',
    );
    await expect(readCaFile(testRuntime(), local.keyFile, '--registry-ca')).rejects.toThrow(/holds no certificate/);
  });
});
