import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { tokenOf } from '../support/epinio-api.js';
import { base64, echo, leaksIn, marked, runWithoutLeaks } from '../support/faults/markers.js';
import {
  chartsync,
  gitRepo,
  isWrite,
  needs,
  startEpinioApi,
  startEpinioStack,
  startRegistry,
  tempDir,
  tools,
  writeTree,
} from '../support/index.js';
import { forTest } from '../support/network.js';
import { smallChart, specText, syncedRepo } from '../support/repository.js';
import { clusterSite } from '../support/sites.js';
import { shareOf } from '../support/size.js';
import { startTokenServer } from '../support/token-server.js';

const ECHOED = /echo (Bearer|Basic) \*\*\*/;
const ORIGIN = `https://robot:${marked('origin')}@git.example.com/acme/charts.git`;
const VALUES = { word: marked('value'), lines: `first ${marked('line-1')}\n  "then" <${marked('line-2')}>\n` };

const FILES = {
  ...smallChart('web'),
  'charts/web/appchart.yaml': specText('web', { values: VALUES }),
  'tarball.yaml': specText('tarball', {
    helmChart: `https://robot:${marked('url')}@charts.example.com/a.tgz?signature=${marked('query')}`,
  }),
  'listed.yaml': specText('listed', { helmChart: 'a:1.0.0', helmRepo: `https://${marked('user')}@charts.example.com` }),
};

const PLUGIN = `const [, stream, text] = process.argv; process[stream].write(text); process.exitCode = Number(stream === 'stderr');`;
const credential = (token) => JSON.stringify({ kind: 'ExecCredential', status: { token } });
const plugin = (stream, text) => ({
  exec: { apiVersion: 'client.authentication.k8s.io/v1', command: 'node', args: ['-e', PLUGIN, stream, text] },
});

needs('stack')('a marker in a credential is found in no output and no file', () => {
  let stack, cwd;
  beforeAll(async () => {
    stack = await startEpinioStack({ registry: { password: marked('registry "pass" <word>') } });
    cwd = (await gitRepo(FILES, { origin: ORIGIN })).dir;
  });
  afterAll(() => stack?.stop());

  const run = (command, args, options) => runWithoutLeaks([command, '--offline', ...args], { cwd, ...options });
  const others = () => [stack.cluster.tokens.admin];

  describe('of the cluster', () => {
    test('in a run that succeeds, nor in the marks that it leaves', async () => {
      const site = await clusterSite(stack);
      expect(await run('plan', site.args, { others })).toMatch('3 to create');
      expect(await run('apply', site.args, { others })).toMatch(/done|created/);
      const appCharts = await site.appCharts();
      expect(appCharts.at(-1).spec.values).toEqual(VALUES);
      expect(leaksIn(JSON.stringify(appCharts.map(({ metadata }) => metadata)), others())).toEqual([]);
    });

    test.each(
      shareOf([
        ['a token', { token: marked('token') }],
        ['a password', { username: 'robot', password: marked('kube password') }],
        ['an OIDC token', { 'auth-provider': { name: 'oidc', config: { 'id-token': marked('oidc') } } }],
        ["a plugin's token", plugin('stdout', credential(marked('plugin')))],
      ]),
    )('%s that the server repeats', async (_, user) => {
      const site = await clusterSite(stack);
      site.clusterVia.intercept = (request) => echo(request);
      expect(await run('plan', site.argsAs(user))).toMatch(ECHOED);
    });

    test.each(
      shareOf([
        ["a plugin's output that does not parse", plugin('stdout', marked('plugin')), 'printed no ExecCredential'],
        ['a token with a line break', { token: `${marked('a')}\n${marked('b')}` }, 'line break'],
        [
          'a damaged client key',
          { 'client-certificate-data': base64('cert'), 'client-key-data': base64(marked('key')) },
          'error',
        ],
      ]),
    )('%s', async (_, user, message) => {
      expect(await run('plan', (await clusterSite(stack)).argsAs(user))).toMatch(message);
    });

    test('a client key that works, and a kubeconfig that does not parse', async () => {
      const { cert, key } = await stack.cluster.clientCertificate('root', ['system:masters']);
      const site = await stack.newInstallation();
      const args = site.argsAs({ 'client-certificate-data': base64(cert), 'client-key-data': base64(key) });
      expect(await run('plan', args, { others: () => [key.split('\n')[1]] })).toMatch('3 to create');
      const broken = writeTree(tempDir(), { config: `users:\n- user: {token: "${marked('token')}\n  x: [` });
      expect(await run('plan', ['--kubeconfig', join(broken, 'config')])).toMatch('not valid YAML');
    });

    test.each(shareOf(['/secrets/', '/apps?', '/deployments/', '/leases/']))(
      'the token, repeated for %s alone',
      async (part) => {
        const site = await clusterSite(stack);
        site.clusterVia.intercept = (request) => (request.path.includes(part) ? echo(request) : undefined);
        expect(await run(part === '/leases/' ? 'apply' : 'plan', site.args, { others })).toMatch(ECHOED);
      },
    );

    test('values and URLs that the server repeats as it refuses an AppChart', async () => {
      const site = await clusterSite(stack);
      const refuses = (request) => isWrite(request) && request.path.includes('/appcharts');
      site.clusterVia.intercept = (request) => (refuses(request) ? echo(request) : undefined);
      expect(await run('apply', site.args, { others })).toMatch(/echo Bearer \*\*\* .*https:\/\/\*\*\*@/);
    });
  });

  describe('of the registry', () => {
    test.each(
      shareOf([
        ['a read', () => true, 400],
        ['a login', () => true, 401],
        ['an upload', isWrite, 400],
      ]),
    )('the password, repeated in the refusal of %s', async (_, refuses, status) => {
      const site = await clusterSite(stack);
      site.registryVia.intercept = (request) => (refuses(request) ? echo(request, status) : undefined);
      expect(await run('apply', site.args)).toMatch(ECHOED);
    });

    test('bearer tokens, and the password that the token server repeats', async () => {
      const tokens = await forTest(startTokenServer({ password: marked('token-password') }));
      const registry = await forTest(startRegistry({ auth: tokens.auth }));
      const site = await clusterSite(stack, { registry, credentials: tokens.credentials });
      const args = [...site.args, '--registry-ca', registry.caFile];
      const issued = () => tokens.issued.map(({ token }) => token.split('.')[2]);
      site.registryVia.intercept = (request) => (isWrite(request) ? echo(request) : undefined);
      expect(await run('apply', args, { others: issued })).toMatch('echo Bearer ***');
      tokens.intercept = (request) => echo(request);
      expect(await run('plan', args)).toMatch('echo Basic ***');
    });

    test("the login for --registry, from the environment or from Docker's config", async () => {
      const site = await clusterSite(stack);
      const { host, caFile } = site.registryVia;
      site.registryVia.intercept = (request) => echo(request, 401);
      const args = [...site.args, '--registry', `oci://${host}/own`, '--registry-ca', caFile];
      const config = JSON.stringify({ auths: { [host]: { auth: base64(`robot:${marked('docker')}`) } } });
      for (const env of [
        { CHARTSYNC_REGISTRY_USERNAME: 'robot', CHARTSYNC_REGISTRY_PASSWORD: marked('own') },
        { DOCKER_CONFIG: writeTree(tempDir(), { 'config.json': config }) },
      ]) {
        expect(await run('plan', args, { env })).toMatch(ECHOED);
      }
    });
  });

  test.each(
    shareOf([
      ['password', { CHARTSYNC_EPINIO_USER: 'admin', CHARTSYNC_EPINIO_PASSWORD: marked('epinio password') }],
      ['token', { CHARTSYNC_EPINIO_TOKEN: marked('epinio-token') }],
    ]),
  )("of Epinio's API: the %s, with values and URLs", async (_, env) => {
    const epinio = await forTest(startEpinioApi(await stack.newInstallation()));
    epinio.intercept = (request, forward) =>
      isWrite(request) && !request.path.endsWith('/push')
        ? echo(request)
        : forward({ headers: { ...request.headers, authorization: `Bearer ${tokenOf('admin')}` } });
    expect(await run('apply', epinio.args, { env })).toMatch(ECHOED);
  });

  needs('helm4')("of apps' settings, values and rendered Secrets", () => {
    const template = (more) =>
      'apiVersion: v1\nkind: Secret\nmetadata:\n  name: app\ndata:\n' +
      `  login: {{ .Values.userConfig.login | default "" | b64enc | quote }}\n${more}`;
    const filesOf = (version, text, value) => ({
      ...smallChart('web', version, { 'templates/note.yaml': text }),
      'charts/web/appchart.yaml': specText('web', { values: { word: value }, settings: { login: { type: 'string' } } }),
    });

    test.each(
      shareOf([
        [
          'a diff',
          template(
            '  word: {{ .Values.chartConfig.word | b64enc }}\n  again: {{ .Values.userConfig.login | default "" | b64enc | quote }}\n',
          ),
          'effect on',
        ],
        [
          'a chart that fails with a setting',
          '{{ with .Values.userConfig.login }}{{ fail . }}{{ end }}',
          'does not render',
        ],
        ['a chart that fails with a value', '{{ fail .Values.chartConfig.word }}', 'does not render'],
      ]),
    )('in %s, and in no saved plan even with --show-values', async (_, text, said) => {
      const site = await clusterSite(stack);
      const repo = await syncedRepo(filesOf('1.0.0', template(''), marked('old')), site.options);
      await repo.apply();
      await site.createApp({ name: 'shop', chart: 'web', settings: { login: marked('setting') } });
      onTestFinished(() => site.deleteApp({ name: 'shop' }));
      await repo.commit(filesOf('1.1.0', text, marked('new')));
      const [args, options] = [[...site.args, '--in-use', 'update'], { cwd: repo.dir, helm: tools.helm4 }];
      expect(await run('plan', args, options)).toMatch(said);

      const out = join(tempDir(), 'plan.json');
      const { stdout } = await chartsync(['plan', ...args, '--show-values', '--out', out], options);
      expect(stdout).toMatch(marked('new'));
      expect(leaksIn(readFileSync(out, 'utf8'))).toEqual([]);
    });
  });
});
