import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { kubeApi } from '../../src/clients/kube/api.ts';
import { loadContext } from '../../src/clients/kube/kubeconfig.ts';
import { openSession } from '../../src/clients/kube/session.ts';
import { forThisTest, observe, openTarget, startClusterProxy } from '../support/cluster-target.js';
import {
  createAuthority,
  freePort,
  installCrds,
  needs,
  startCluster,
  startProxy,
  tempDir,
  testRuntime,
  writeTree,
} from '../support/index.js';

const base64 = (text) => Buffer.from(text).toString('base64');

needs('cluster')('connecting to a cluster', () => {
  let cluster;
  let withoutCrds;
  const as = (user, options) => ({ kubeconfig: cluster.kubeconfig(user, options) });
  const namesSeen = async (options, runtime) => (await observe(options, runtime)).appCharts.map(({ name }) => name);

  beforeAll(async () => {
    cluster = await startCluster({ private: true });
    withoutCrds = await listingFailure();
    await installCrds(cluster);
    await cluster.createNamespace('epinio');
    await cluster.apply({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace: 'epinio', name: 'registry-creds' },
    });
    const metadata = { namespace: 'epinio', name: 'standard' };
    await cluster.apply({ apiVersion: 'application.epinio.io/v1', kind: 'AppChart', metadata, spec: {} });
  });
  afterAll(() => cluster?.stop());

  async function listingFailure() {
    const runtime = testRuntime();
    const session = openSession(runtime, await loadContext(runtime, as('admin')), 60_000);
    const appCharts = { apiVersion: 'application.epinio.io/v1', plural: 'appcharts', namespace: 'epinio' };
    return kubeApi(session)
      .list(appCharts, String)
      .catch((thrown) => thrown.message)
      .finally(session.close);
  }

  test('with a token', async () => {
    const target = await openTarget(as('admin'));
    expect(target.name).toEqual({ kind: 'cluster', name: `namespace epinio at ${cluster.url}` });
    expect((await target.observe()).appCharts).toMatchObject([{ name: 'standard' }]);
  });

  test('with a token file and an authority beside the kubeconfig', async () => {
    const trust = { 'certificate-authority-data': undefined, 'certificate-authority': 'ca.crt' };
    const options = as({ tokenFile: 'token' }, { cluster: trust });
    writeTree(dirname(options.kubeconfig), { token: `${cluster.tokens.admin}\n`, 'ca.crt': cluster.ca });
    const runtime = testRuntime();
    expect(await namesSeen(options, runtime)).toEqual(['standard']);
    expect(runtime.added).toContain(cluster.tokens.admin);
  });

  test('with a client certificate, embedded or in files', async () => {
    const { cert, key, certFile, keyFile } = await cluster.clientCertificate('ann', ['system:masters']);
    const embedded = { 'client-certificate-data': base64(cert), 'client-key-data': base64(key) };
    const runtime = testRuntime();
    expect(await namesSeen(as(embedded), runtime)).toEqual(['standard']);
    expect(runtime.secrets.redact(`${key.trim()} ${base64(key)}`)).toBe('*** ***');
    expect(await namesSeen(as({ 'client-certificate': certFile, 'client-key': keyFile }))).toEqual(['standard']);
  });

  test("as a Pod's service account", async () => {
    const token = await cluster.serviceAccountToken('epinio', 'runner');
    const mounted = writeTree(tempDir(), { token, 'ca.crt': cluster.ca });
    const env = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: new URL(cluster.url).port };
    const runtime = testRuntime({ env });
    const session = openSession(runtime, await loadContext(runtime, {}, mounted), 60_000);
    const reviews = { apiVersion: 'authentication.k8s.io/v1', plural: 'selfsubjectreviews' };
    const { status } = await kubeApi(session).call('create', reviews, { body: {} }).finally(session.close);
    expect(status.userInfo.username).toBe('system:serviceaccount:epinio:runner');
  });

  test('as another user', async () => {
    await expect(observe(as({ token: cluster.tokens.admin, as: 'bob' }))).rejects.toThrow(/^bob may not list/);
    await expect(observe(as({ token: cluster.tokens.alice, as: 'bob' }))).rejects.toThrow(
      /^alice may not impersonate users/,
    );
  });

  test('at a URL with a path', async () => {
    const prefix = '/k8s/clusters/c-1';
    const intercept = ({ path }, forward) =>
      path.startsWith(`${prefix}/api`) ? forward({ path: path.slice(prefix.length) }) : { status: 404 };
    const rancher = forThisTest(await startProxy({ upstream: cluster, intercept }));
    expect(await namesSeen(as('admin', { server: `${rancher.url}${prefix}/` }))).toEqual(['standard']);
  });

  test('through proxy-url or HTTPS_PROXY, with tls-server-name', async () => {
    const proxy = await startClusterProxy(cluster);
    const hidden = (host, more) =>
      as('admin', { server: `https://${host}`, cluster: { 'tls-server-name': 'localhost', ...more } });
    expect(await namesSeen(hidden('a.invalid', { 'proxy-url': proxy.url }))).toEqual(['standard']);
    const runtime = testRuntime({ env: { HTTPS_PROXY: proxy.url } });
    expect(await namesSeen(hidden('b.invalid'), runtime)).toEqual(['standard']);
    expect(new Set(proxy.asked())).toEqual(new Set(['a.invalid:443', 'b.invalid:443']));
  });

  test("trusting the kubeconfig's authority, or anyone if it says so", async () => {
    const wrong = { 'certificate-authority-data': base64((await createAuthority()).cert) };
    await expect(observe(as('admin', { cluster: wrong }))).rejects.toThrow(/certificate .* is not trusted/);
    const anyone = { 'certificate-authority-data': undefined, 'insecure-skip-tls-verify': true };
    expect(await namesSeen(as('admin', { cluster: anyone }))).toEqual(['standard']);
  });

  describe('with an exec plugin', () => {
    /** `script` is the body of a shell script that lies beside the kubeconfig. */
    function plugin(script, exec = {}, options = {}) {
      const apiVersion = 'client.authentication.k8s.io/v1';
      const { kubeconfig } = as({ exec: { apiVersion, command: 'sh', args: ['login.sh'], ...exec } }, options);
      const cwd = writeTree(dirname(kubeconfig), { 'login.sh': `echo run >> runs\n${script}\n` });
      const read = (file) => readFileSync(join(cwd, file), 'utf8');
      return { options: { kubeconfig }, runtime: testRuntime({ cwd, env: { FROM_RUNTIME: 'yes' } }), read };
    }
    const answer = (status) => `cat <<'END'\n${JSON.stringify({ kind: 'ExecCredential', status })}\nEND`;

    test('runs it once, with its environment', async () => {
      const script = `echo "$FROM_RUNTIME $OWN" > env; printf %s "$KUBERNETES_EXEC_INFO" > info`;
      const exec = { env: [{ name: 'OWN', value: 'too' }], provideClusterInfo: true };
      const { options, runtime, read } = plugin(`${script}\n${answer({ token: cluster.tokens.admin })}`, exec);
      const target = await openTarget(options, runtime);
      await target.observe();
      await target.usersOf('standard');
      expect([read('runs'), read('env')]).toEqual(['run\n', 'yes too\n']);
      expect(JSON.parse(read('info')).spec).toMatchObject({
        interactive: false,
        cluster: { server: cluster.url, 'certificate-authority-data': base64(cluster.ca) },
      });
      expect(runtime.added).toContain(cluster.tokens.admin);
    });

    test('takes its client certificate', async () => {
      const { cert, key } = await cluster.clientCertificate('ann', ['system:masters']);
      const { options, runtime } = plugin(answer({ clientCertificateData: cert, clientKeyData: key }));
      expect(await namesSeen(options, runtime)).toEqual(['standard']);
    });

    test('runs it once more when its token has run out', async () => {
      let valid = 'Bearer token-1';
      const intercept = ({ headers }, forward) =>
        headers.authorization === valid
          ? forward({ headers: { authorization: `Bearer ${cluster.tokens.admin}` } })
          : { status: 401 };
      const { url } = forThisTest(await startProxy({ upstream: cluster, intercept }));
      const script = `printf '{"status":{"token":"token-%d"}}' "$(wc -l < runs)"`;
      const { options, runtime, read } = plugin(script, {}, { server: url });
      const target = await openTarget(options, runtime);
      await target.observe();
      valid = 'Bearer token-2';
      expect((await target.observe()).appsUnknown).toBeUndefined();
      valid = 'none';
      await expect(target.observe()).rejects.toThrow('rejected the credentials');
      await expect(target.usersOf('standard')).rejects.toThrow('rejected the credentials');
      expect(read('runs')).toBe('run\n'.repeat(3));
    });

    test.each([
      ['fails', 'echo session expired >&2; exit 3', {}, /failed with 3 \(session expired\)\nrun kubectl/],
      ['prints something else', 'echo MARKER', {}, /^(?!.*MARKER).*printed no ExecCredential/],
      ['is missing', '', { command: './gone', installHint: 'get it from IT' }, /was not found\nget it from IT/],
    ])('says so when it %s', async (_, script, exec, message) => {
      const { options, runtime } = plugin(script, exec);
      await expect(observe(options, runtime)).rejects.toThrow(message);
    });

    test('ends one that hangs', async () => {
      const { options, runtime } = plugin('exec sleep 600');
      await expect(observe({ ...options, requestTimeout: 200 }, runtime)).rejects.toThrow('gave no answer in 0.2 s');
    });
  });

  describe('names the cause of', () => {
    test('a cluster that is down', async () => {
      const server = `https://127.0.0.1:${await freePort()}`;
      await expect(observe(as('admin', { server }))).rejects.toThrow(/the cluster at https:.*connection refused/);
    });

    test('a wrong token', async () => {
      await expect(observe(as({ token: 'stale' }))).rejects.toThrow(
        /rejected the credentials of the user "test" in .*config\nrenew them/,
      );
    });

    test('a missing right', async () => {
      await expect(observe(as('nobody'))).rejects.toThrow(
        /^nobody may not list appcharts.application.epinio.io in the namespace epinio.*\n.*chartsync setup.*--namespace/,
      );
    });

    test('a cluster without Epinio', () => {
      expect(withoutCrds).toMatch(/has no appcharts.application.epinio.io\ninstall Epinio/);
    });

    test('a wrong namespace', async () => {
      await expect(observe({ ...as('admin'), namespace: 'epino' })).rejects.toThrow(
        /no namespace epino\n.*--namespace/,
      );
    });

    test.each(['<html>Log in</html>', '', '{}', '{"kind":"Status"}'])('a server that answers %j', async (body) => {
      const { url } = forThisTest(await startProxy({ upstream: cluster, intercept: () => ({ body }) }));
      await expect(observe(as('admin', { server: url }))).rejects.toThrow('did not answer as a Kubernetes API server');
    });
  });
});
