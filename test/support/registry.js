import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { hashSync } from 'bcryptjs';
import { localhostCertificate } from './certificates.js';
import { tempDir, writeTree } from './files.js';
import { basic, keptAlive, request } from './http.js';
import { assertIsolated, IS_ISOLATED } from './isolation.js';
import { freePort } from './ports.js';
import { startServer, waitFor } from './process.js';
import { tools } from './tools.js';

const MARKER = '/test-marker/';

/** Distribution 3 exports traces unless it is told not to, so a program that TEST_REGISTRY_BIN names runs isolated. */
function launch(config, isReady) {
  const other = IS_ISOLATED && process.env.TEST_REGISTRY_BIN;
  if (other) assertIsolated('TEST_REGISTRY_BIN', 'test:registry');
  return startServer(other || tools.registry, ['serve', config], isReady, { env: { OTEL_TRACES_EXPORTER: 'none' } });
}

/**
 * A real registry (distribution) on loopback.
 * - `auth`: `'basic'`, `'none'`, or its token settings `{ realm, service, issuer, rootcertbundle }`.
 * - `tls`: a boolean, or what `serverCertificate(hosts)` gave.
 */
export async function startRegistry({
  auth = 'basic',
  tls = true,
  deletes = true,
  relativeUrls = false,
  username = 'epinio',
  password = 'registry-password-8f3a',
  bcryptCost = 4,
} = {}) {
  const dir = tempDir('registry');
  const port = await freePort();
  const certificate = tls === true ? await localhostCertificate() : tls || undefined;
  const url = `${certificate ? 'https' : 'http'}://localhost:${port}`;
  const authSettings = { none: undefined, basic: { htpasswd: { realm: 'test', path: join(dir, 'htpasswd') } } };
  writeTree(dir, {
    htpasswd: `${username}:${hashSync(password, bcryptCost)}\n`,
    'config.json': JSON.stringify({
      version: '0.1',
      log: { level: 'error' },
      storage: { filesystem: { rootdirectory: join(dir, 'data') }, delete: { enabled: deletes } },
      http: {
        addr: `127.0.0.1:${port}`,
        secret: 'test',
        relativeurls: relativeUrls,
        tls: certificate && { certificate: certificate.certFile, key: certificate.keyFile },
      },
      auth: typeof auth === 'string' ? authSettings[auth] : { token: auth },
    }),
  });

  /** With the registry's credentials. `path` may be a URL that the registry gave. */
  function send(method, path, { headers, body } = {}) {
    return request(new URL(path, url), {
      method,
      body,
      ca: certificate?.ca,
      agent: keptAlive(new URL(path, url)),
      checkServerIdentity: () => undefined,
      headers: {
        accept: 'application/vnd.oci.image.manifest.v1+json',
        ...(auth === 'basic' && { authorization: basic(username, password) }),
        ...headers,
      },
    });
  }

  const server = await launch(join(dir, 'config.json'), () => send('GET', MARKER));
  return {
    port,
    // Epinio skips a registry whose address holds 127.0.0.1.
    host: `localhost:${port}`,
    url,
    username,
    password,
    credentials: { username, password },
    ca: certificate?.ca,
    caFile: certificate?.caFile,
    dataDir: join(dir, 'data'),
    request: send,
    async tags(repository) {
      const { status, json, text } = await send('GET', `/v2/${repository}/tags/list`);
      if (status !== 200 && status !== 404) throw new Error(`listing ${repository}: ${status} ${text}`);
      return (json.tags ?? []).sort();
    },
    /** Every `{ method, path, status }` served so far, from the registry's own access log. */
    async requests() {
      const marker = `${MARKER}${randomUUID()}`;
      await send('GET', marker);
      await waitFor(() => server.stdout.includes(marker), 'the access log');
      return [...server.stdout.matchAll(/"([A-Z]+) (\S+) HTTP\/[\d.]+" (\d+)/g)]
        .map(([, method, path, status]) => ({ method, path, status: Number(status) }))
        .filter(({ path }) => !path.startsWith(MARKER));
    },
    stop: server.stop,
  };
}
