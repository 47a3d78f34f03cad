import { delimiter, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readCredentials } from '../../../src/clients/kube/credentials.ts';
import { loadContext } from '../../../src/clients/kube/kubeconfig.ts';
import { openSession } from '../../../src/clients/kube/session.ts';
import { serviceToTunnel } from '../../../src/clients/kube/tunnel.ts';
import { tempDir, writeTree } from '../../support/files.js';
import { testRuntime } from '../../support/runtime.js';

const config = (name, user = `token: token-of-${name}`, server = `https://${name}.invalid`) => `
current-context: ${name}
contexts: [{ name: ${name}, context: { cluster: ${name}, user: ${name} } }]
clusters: [{ name: ${name}, cluster: { server: "${server}" } }]
users:
  - name: ${name}
    user: { ${user} }
`;

const POD = { KUBERNETES_SERVICE_HOST: '10.43.0.1', KUBERNETES_SERVICE_PORT: '443' };

function setUp(files, env = {}) {
  const cwd = writeTree(tempDir(), files);
  return testRuntime({ cwd, env: { HOME: cwd, ...env } });
}

const serverOf = async (runtime, options = {}) => (await loadContext(runtime, options)).cluster.server;

describe('finding the context', () => {
  const files = { flag: config('flag'), variable: config('variable'), '.kube/config': config('home') };

  test('the flag beats KUBECONFIG, which beats the home folder, which beats the Pod', async () => {
    const runtime = setUp(files, { KUBECONFIG: 'variable', ...POD });
    expect(await serverOf(runtime, { kubeconfig: 'flag' })).toBe('https://flag.invalid');
    expect(await serverOf(runtime)).toBe('https://variable.invalid');
    expect(await serverOf(setUp(files, POD))).toBe('https://home.invalid');
    expect(await serverOf(setUp({}, POD))).toBe('https://10.43.0.1:443');
    expect(await serverOf(setUp({}, { ...POD, KUBERNETES_SERVICE_HOST: 'fd00::1' }))).toBe('https://[fd00::1]:443');
  });

  test('in a list, missing and empty files are skipped, and the first to say a thing wins', async () => {
    const listed = { empty: '', a: config('a'), again: config('a', '', 'https://other.invalid'), b: config('b') };
    const runtime = setUp(listed, { KUBECONFIG: ['gone', '', ...Object.keys(listed)].join(delimiter) });
    expect(await serverOf(runtime)).toBe('https://a.invalid');
    expect(await serverOf(runtime, { context: 'b' })).toBe('https://b.invalid');
  });

  test("paths start at the entry's own file", async () => {
    const runtime = setUp({ 'deep/config': config('a', 'tokenFile: token, client-key: ../key') });
    const { user } = await loadContext(runtime, { kubeconfig: 'deep/config' });
    expect(user).toMatchObject({ tokenFile: join(runtime.cwd, 'deep/token'), keyFile: join(runtime.cwd, 'key') });
  });

  test('a BOM and CRLF change nothing', async () => {
    const runtime = setUp({ '.kube/config': `\ufeff${config('a').replaceAll('\n', '\r\n')}` });
    expect(await serverOf(runtime)).toBe('https://a.invalid');
  });

  test.each([
    ['nothing', {}, {}],
    ['a missing file', { kubeconfig: 'gone' }, POD],
    ['a missing KUBECONFIG', {}, { ...POD, KUBECONFIG: 'gone' }],
    ['a context without a file', { context: 'prod' }, POD],
  ])('%s never falls back to another cluster', async (_, options, env) => {
    await expect(loadContext(setUp({}, env), options)).rejects.toThrow(/there is no kubeconfig at.*\n.*--kubeconfig/);
  });

  test.each([
    [config('a'), 'b', /has no context "b" \(it has: a\)\nchoose one with --context/],
    [config('a').replace('current-context: a', ''), undefined, /has no current context\nchoose one with --context/],
    [config('a').replace('cluster: a', 'cluster: x'), undefined, /has no cluster "x"/],
    [config('a').replace('user: a', 'user: x'), undefined, /has no user "x"/],
    [config('a', '', ''), undefined, /the cluster "a" in .* lacks a server/],
    [config('a', 'as: b, as-groups: [c]'), undefined, /has as-groups, which is not supported/],
    [Buffer.from(config('a')).toString('base64'), undefined, /is not a kubeconfig\nif it is base64, decode it/],
  ])('names what is wrong (%#)', async (text, context, message) => {
    await expect(loadContext(setUp({ '.kube/config': text }), { context })).rejects.toThrow(message);
  });

  test('a folder is not a kubeconfig', async () => {
    await expect(loadContext(setUp({}), { kubeconfig: '.' })).rejects.toThrow(/cannot be read \(EISDIR/);
  });
});

describe('credentials', () => {
  const credentialsOf = async (runtime) => readCredentials(runtime, await loadContext(runtime, {}), 60_000);

  test.each(['*MARKER', '!MARKER x', '"MARKER', '[MARKER'])('a broken file is never quoted: %s', async (value) => {
    const failure = await loadContext(setUp({ '.kube/config': `a: b\ntoken: ${value}\n` }), {}).catch((e) => e);
    expect(failure.message).toMatch(/is not valid YAML at line \d/);
    expect(failure.message).not.toContain('MARKER');
  });

  test('those of every user are secrets, used or not', async () => {
    const other = `token: s-token, password: s-password, client-key-data: s-key,
      auth-provider: { config: { refresh-token: s-refresh, client-id: plain } },
      exec: { args: [--client-secret=s-arg=, plain], env: [{ name: A_KEY, value: s-env }, { name: B, value: plain }] }`;
    const runtime = setUp({ a: config('a'), b: config('b', other) }, { KUBECONFIG: `a${delimiter}b` });
    await loadContext(runtime, {});
    const secrets = ['token-of-a', 's-token', 's-password', 's-key', 's-refresh', 's-arg=', 's-env'];
    expect(runtime.added).toEqual(new Set(secrets));
  });

  test.each([
    ['username: ann, password: open', { authorization: 'Basic YW5uOm9wZW4=' }],
    ['auth-provider: { name: oidc, config: { id-token: jwt } }', { authorization: 'Bearer jwt' }],
    ['token: "pasted\\n"', { authorization: 'Bearer pasted' }],
    ['', {}],
  ])('%s', async (user, headers) => {
    expect((await credentialsOf(setUp({ '.kube/config': config('a', user) }))).headers).toEqual(headers);
  });

  test.each([
    ['auth-provider: { name: gcp }', /auth-provider gcp, which kubectl has dropped/],
    ['token: "two\\nlines"', /holds a line break/],
    ['tokenFile: gone', /needs a file that cannot be read \(ENOENT/],
  ])('%s is refused', async (user, message) => {
    await expect(credentialsOf(setUp({ '.kube/config': config('a', user) }))).rejects.toThrow(message);
  });

  test('are not sent unencrypted, nor shown in the name of the server', async () => {
    const runtime = setUp({ '.kube/config': config('a', 'token: abcd', 'http://ann:open@a.invalid/k8s/') });
    const session = openSession(runtime, await loadContext(runtime, {}), 1000);
    expect(session.server).toBe('http://a.invalid/k8s');
    await expect(session.login()).rejects.toThrow(/unencrypted\nuse https/);
  });
});

describe('whether the registry needs a tunnel', () => {
  const bundled = new URL('https://registry.epinio.svc.cluster.local:5000/apps');
  const service = { namespace: 'epinio', name: 'registry', port: 5000 };

  test.each([
    ['on a laptop', 'https://cluster.example.com', {}, service],
    ["in another cluster's Pod", 'https://cluster.example.com', POD, service],
    ['in its own Pod', 'https://10.43.0.1:443', POD, undefined],
    ['in its own Pod, with a kubeconfig', 'https://kubernetes.default.svc', POD, undefined],
  ])('%s', (_, server, env, expected) => {
    expect(serviceToTunnel(bundled, new URL(server), env)).toEqual(expected);
  });

  test('a name that only looks alike does not', () => {
    const registry = new URL('https://registry.epinio.svc.cluster.local.example.com');
    expect(serviceToTunnel(registry, new URL('https://cluster.example.com'), {})).toBeUndefined();
  });
});
