// Where our code stands in for the Kubernetes client library, these tests show why: each case is put to kubectl, to the
// library and to chartsync. When the library comes to agree with kubectl, a test fails, and our code for it can go.
import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { readCredentials } from '../../src/clients/kube/credentials.ts';
import { loadContext } from '../../src/clients/kube/kubeconfig.ts';
import { sharedAuthority } from '../support/certificates.js';
import { basic } from '../support/http.js';
import { needs, startProxy, tempDir, testRuntime, writeTree } from '../support/index.js';
import { run } from '../support/process.js';
import { tools } from '../support/tools.js';

const base64 = (text) => Buffer.from(text).toString('base64');
const FAILS = 'fails';

needs('kubectl')('logging in as kubectl does', () => {
  let server;
  let authority;
  let count = 0;
  /** The issuer's state for each refresh token that it would take. */
  const grants = new Map();

  function idToken(lifetime) {
    const now = Math.floor(Date.now() / 1000);
    const claims = { iss: server.url, aud: 'cli', sub: `ann-${++count}`, iat: now, exp: now + lifetime };
    return [{ alg: 'RS256' }, claims, 'unsigned']
      .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
      .join('.');
  }

  function grant({ rotates = true, lifetime = 600, hangs = false, login = 'basic', secret = 'shh0' } = {}) {
    const token = `refresh-${++count}`;
    grants.set(token, { rotates, lifetime, hangs, login, secret });
    return token;
  }

  function issue({ headers, body }) {
    const form = new URLSearchParams(body.toString());
    const token = form.get('refresh_token');
    const state = grants.get(token);
    const { login = 'basic', secret = 'shh0' } = state ?? {};
    const isClient =
      login === 'basic'
        ? headers.authorization === basic('cli', secret) && !form.has('client_id')
        : !headers.authorization && form.get('client_id') === 'cli' && (form.get('client_secret') ?? '') === secret;
    if (!isClient) return { status: 401, body: { error: 'invalid_client' } };
    if (!state) return { status: 400, body: { error: 'invalid_grant' } };
    if (state.hangs) return new Promise(() => {});
    if (state.rotates) grants.delete(token);
    const refresh_token = state.rotates ? grant(state) : undefined;
    return { body: { access_token: 'unused', token_type: 'Bearer', id_token: idToken(state.lifetime), refresh_token } };
  }

  beforeAll(async () => {
    authority = await sharedAuthority();
    // An OIDC issuer, and a server that tells kubectl which credentials it sent.
    const intercept = (request) => {
      if (request.path === '/token') return issue(request);
      if (request.path.startsWith('/whoami')) return { body: { sent: request.headers.authorization ?? '' } };
      return { body: { issuer: server.url, token_endpoint: `${server.url}/token` } };
    };
    server = await startProxy({ tls: true, intercept });
  });
  afterAll(() => server?.stop());

  const kubeconfig = (user) => `# mine
current-context: a
contexts: [{ name: a, context: { cluster: a, user: a } }]
clusters: [{ name: a, cluster: { server: "${server.url}", certificate-authority-data: ${base64(authority.cert)} } }]
users:
  - name: a
    user: ${typeof user === 'string' ? user : JSON.stringify(user)}
`;

  function write(user, files = {}) {
    const folder = writeTree(tempDir(), { config: kubeconfig(user), ...files });
    if (files.plugin) chmodSync(join(folder, 'plugin'), 0o755);
    return join(folder, 'config');
  }

  async function byKubectl(...paths) {
    const { status, stdout } = await run(tools.kubectl, ['get', '--raw', '/whoami'], {
      env: { KUBECONFIG: paths.join(delimiter), HOME: tempDir() },
    });
    return status === 0 ? JSON.parse(stdout).sent : FAILS;
  }

  async function byLibrary(...paths) {
    const merged = new KubeConfig();
    for (const path of paths) {
      const config = new KubeConfig();
      config.loadFromFile(path);
      merged.mergeConfig(config);
    }
    const options = {};
    await merged.applyToHTTPSOptions(options);
    return options.headers.Authorization ?? '';
  }

  async function byUs(paths, runtime = testRuntime(), timeoutMs = 60_000) {
    runtime.env.KUBECONFIG = [paths].flat().join(delimiter);
    return (await readCredentials(runtime, await loadContext(runtime, {}), timeoutMs)).headers.authorization ?? '';
  }

  const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: './plugin', interactiveMode: 'Never' };
  const viaShell = (script) => ({ exec: { ...exec, command: 'sh', args: ['-c', script] } });
  const printing = (token) =>
    `echo "{\\"apiVersion\\":\\"${exec.apiVersion}\\",\\"kind\\":\\"ExecCredential\\",\\"status\\":{\\"token\\":\\"${token}\\"}}"`;

  test.each([
    ['a token file', () => [write({ tokenFile: 'token' }, { token: 'filed\n' })], 'Bearer filed', ''],
    [
      'a token file and a token',
      () => [write({ tokenFile: 'token', token: 'own' }, { token: 'filed' })],
      'Bearer filed',
      'Bearer own',
    ],
    ['a name in two files', () => [write({ token: 'first' }), write({ token: 'second' })], 'Bearer first', FAILS],
    ['a repeated key', () => [write('{ token: first, token: second }')], 'Bearer second', FAILS],
    ['a token and a plugin', () => [write({ token: 'own', ...viaShell('exit 1') })], 'Bearer own', FAILS],
    [
      'a password and a plugin',
      () => [write({ username: 'a', password: 'b', ...viaShell('exit 1') })],
      basic('a', 'b'),
      FAILS,
    ],
    [
      'a certificate and a plugin',
      () => [
        write({ 'client-certificate': authority.certFile, 'client-key': authority.keyFile, ...viaShell('exit 1') }),
      ],
      '',
      FAILS,
    ],
    [
      'a plugin beside the file',
      () => [write({ exec }, { plugin: `#!/bin/sh\n${printing('near')}\n` })],
      'Bearer near',
      FAILS,
    ],
    [
      'a plugin that needs KUBERNETES_EXEC_INFO',
      () => [write(viaShell(`test -n "$KUBERNETES_EXEC_INFO" && ${printing('told')}`))],
      'Bearer told',
      FAILS,
    ],
  ])('%s', async (_, files, expected, ofLibrary) => {
    const paths = files();
    expect({
      kubectl: await byKubectl(...paths),
      chartsync: await byUs(paths),
      library: await byLibrary(...paths).catch(() => FAILS),
    }).toEqual({ kubectl: expected, chartsync: expected, library: ofLibrary });
  });

  test.each([
    ['a broken file', '{ token: "MARKER }'],
    ["a plugin's stray output", viaShell('echo MARKER')],
    ['a key in place of its path', { 'client-key': 'MARKER' }],
  ])('the library quotes %s, and we do not', async (_, user) => {
    await expect(byLibrary(write(user))).rejects.toThrow('MARKER');
    await expect(byUs(write(user))).rejects.toThrow(/^(?!.*MARKER)/s);
  });

  describe('with an OIDC provider', () => {
    function oidc(refreshToken, more) {
      const config = {
        'idp-issuer-url': server.url,
        'idp-certificate-authority-data': base64(authority.cert),
        'client-id': 'cli',
        'client-secret': 'shh0',
        'id-token': idToken(-60),
        'refresh-token': refreshToken,
        ...more,
      };
      return write({ 'auth-provider': { name: 'oidc', config } });
    }
    const text = (path) => readFileSync(path, 'utf8');
    const isFresh = (header) => JSON.parse(Buffer.from(header.split('.')[1], 'base64url')).exp > Date.now() / 1000;

    test('kubectl refreshes an expired token and saves the new ones, and the library cannot', async () => {
      const spent = grant();
      const path = oidc(spent);
      await expect(byLibrary(path)).rejects.toThrow('must be an instance of URL');
      expect(isFresh(await byKubectl(path))).toBe(true);
      expect(text(path)).not.toContain(spent);
    });

    test.each([
      ['form', 'a+b &c'],
      ['form', ''],
      ['basic', 'a-b_c.d'],
      ['basic', ''],
    ])('an issuer may take only the login by %s, with the secret %j', async (login, secret) => {
      const path = () => oidc(grant({ login, secret }), { 'client-secret': secret });
      expect([await byKubectl(path()), await byUs(path())].map(isFresh)).toEqual([true, true]);
    });

    test("new tokens for the Action's input are written nowhere", async () => {
      const kubeconfigInput = { path: join(tempDir(), 'kubeconfig'), text: text(oidc(grant())) };
      const runtime = { ...testRuntime(), kubeconfigInput };
      expect(isFresh(await byUs(kubeconfigInput.path, runtime))).toBe(true);
      expect(readdirSync(dirname(kubeconfigInput.path))).toEqual([]);
      expect(runtime.logs).toContainEqual({ level: 'warn', message: expect.stringContaining('may not work again') });
    });

    test('a token that is still good is used as it is', async () => {
      const good = idToken(600);
      expect(await byUs(oidc('unknown', { 'id-token': good }))).toBe(`Bearer ${good}`);
    });

    test('a replaced refresh token is saved, so that kubectl still works, and nothing else changes', async () => {
      const path = oidc(grant({ lifetime: 5 }));
      chmodSync(path, 0o600);
      const [before, runtime] = [text(path), testRuntime()];
      const header = await byUs(path, runtime);
      expect(text(path)).toContain(header.slice('Bearer '.length));
      const withoutTokens = (content) => content.replace(/-token":"[^"]+"/g, '');
      expect([withoutTokens(text(path)), statSync(path).mode & 0o777]).toEqual([withoutTokens(before), 0o600]);
      expect(runtime.secrets.redact(text(path))).toContain('"id-token":"***","refresh-token":"***"');
      // kubectl refreshes a token that has under 10 s left.
      const next = await byKubectl(path);
      expect([isFresh(next), next === header]).toEqual([true, false]);
    });

    test.each([{}, { 'id-token': undefined }])(
      'the file stays as it is when the refresh token does (%j)',
      async (more) => {
        const path = oidc(grant({ rotates: false }), more);
        const before = text(path);
        expect([isFresh(await byUs(path)), text(path)]).toEqual([true, before]);
      },
    );

    test('a file that cannot take the new token gets a warning, and the process goes on with it', async () => {
      const path = oidc(grant({ lifetime: -5 }));
      writeFileSync(`${path}.lock`, '');
      const [before, runtime] = [text(path), testRuntime()];
      expect(await byUs(path, runtime)).not.toBe(await byUs(path, runtime));
      expect([text(path), text(`${path}.lock`)]).toEqual([before, '']);
      expect(runtime.logs).toContainEqual({
        level: 'warn',
        message: expect.stringContaining('cannot take the new one'),
      });
    });

    test.each([
      ['a spent refresh token', () => oidc('spent'), /could not be refreshed: invalid_grant\nlog in again/, 60_000],
      [
        'an issuer that is not trusted',
        () => oidc(grant(), { 'idp-certificate-authority-data': undefined }),
        /is not trusted/,
        60_000,
      ],
      ['an issuer that hangs', () => oidc(grant({ hangs: true })), /timed out after 0.2 s/, 200],
    ])('names %s', (_, path, message, timeoutMs) =>
      expect(byUs(path(), testRuntime(), timeoutMs)).rejects.toThrow(message),
    );
  });
});
