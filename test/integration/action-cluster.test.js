import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { dump } from 'js-yaml';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { exampleIdentity } from '../support/deployed-apps.js';
import { passwordOf, startEpinioApi } from '../support/epinio-api.js';
import {
  bundleDir,
  gitRepo,
  needs,
  pathWith,
  ROOT,
  run,
  startEpinioStack,
  startProxy,
  tempDir,
  tools,
  waitFor,
  writeTree,
} from '../support/index.js';
import { chartFiles, onEachNode, startAction } from '../support/runner.js';
import { onPath } from '../support/tools.js';

const base64 = (content) => Buffer.from(content).toString('base64');
const asYaml = (path) => dump(JSON.parse(readFileSync(path, 'utf8')), { lineWidth: -1 });

needs('stack')('the Action against a real API server and registry', () => {
  let stack;
  beforeAll(async () => {
    stack = await startEpinioStack();
  });
  afterAll(() => stack?.stop());

  onEachNode('as a step', (runAction) => {
    let epinio;
    let workspace;
    const step = (inputs, env) => runAction({ namespace: epinio.namespace, ...inputs }, { workspace, env });
    beforeAll(async () => {
      epinio = await stack.newInstallation();
      workspace = (await gitRepo(chartFiles('web'))).dir;
    });

    test.each([
      ['a path', (path) => path],
      ['a path below ~', () => '~/config'],
      ['YAML', asYaml],
      ['JSON', (path) => readFileSync(path, 'utf8')],
      ['base64', (path) => base64(asYaml(path))],
      ['base64 in lines', (path) => `${base64(asYaml(path)).replace(/.{76}/g, '$&\r\n')}\r\n`],
      ['base64 of UTF-16', (path) => base64(Buffer.from(`\ufeff${asYaml(path)}`, 'utf16le'))],
    ])('kubeconfig may be %s, and no copy of it stays behind', async (_, inputOf) => {
      const HOME = dirname(epinio.kubeconfig);
      const { errors, outputs, masks, temp } = await step({ kubeconfig: inputOf(epinio.kubeconfig) }, { HOME });
      expect([errors, outputs.created]).toEqual([[], '["web"]']);
      expect(masks).toContain(stack.cluster.tokens.admin);
      expect(readdirSync(temp, { recursive: true }).map((path) => join(temp, path))).toEqual([
        dirname(outputs['plan-file']),
        outputs['plan-file'],
      ]);
    });

    test.each([
      { command: 'apply' },
      { command: 'status' },
      { command: 'rollout', all: 'true', 'epinio-token': 'unused-token' },
    ])('a kill of $command leaves no kubeconfig behind', async (inputs) => {
      let isAsked = false;
      const silent = await startProxy({ intercept: () => new Promise(() => (isAsked = true)) });
      const config = JSON.parse(readFileSync(epinio.kubeconfig, 'utf8'));
      config.clusters[0].cluster = { server: silent.url, 'insecure-skip-tls-verify': true };
      const more = inputs.all && { 'epinio-url': silent.url };
      const running = await startAction({ ...inputs, ...more, kubeconfig: dump(config) }, { workspace });
      await waitFor(() => isAsked || running.child.exitCode !== null, 'the first request');
      running.child.kill('SIGKILL');
      const { temp, errors } = await running.finished;
      await silent.stop();
      const files = readdirSync(temp, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
      expect([errors, files]).toEqual([[], []]);
    });

    test('KUBECONFIG serves when the input is left out', async () => {
      expect((await step({ kubeconfig: '(not set)' }, { KUBECONFIG: epinio.kubeconfig })).outputs.created).toBe(
        '["web"]',
      );
    });

    test.each([
      ['marker-secret', 'neither a file that exists nor a kubeconfig'],
      ['users:\n- user: {token: marker-secret\n', 'is not valid YAML at line'],
    ])('the damaged kubeconfig %j is an error that does not quote it', async (kubeconfig, message) => {
      const { status, errors, log, summary } = await step({ kubeconfig });
      expect([status, errors]).toEqual([1, [expect.stringContaining(message)]]);
      expect(log + summary).not.toContain('marker-secret');
    });

    test('the login of the Epinio CLI counts as credentials', async () => {
      const api = await startEpinioApi(epinio, { tls: false });
      const settings = dump({ api: api.url, user: 'admin', pass: base64(passwordOf('admin')) });
      const HOME = writeTree(tempDir('home'), { '.config/epinio/settings.yaml': settings });
      const { plan, masks } = await step({ 'epinio-url': api.url }, { HOME }).finally(api.stop);
      expect(plan).toMatchObject({ target: { kind: 'epinio' }, changes: [{ action: 'create' }] });
      expect(masks).toContain(passwordOf('admin'));
    });

    test('an apply masks each credential that it reads or derives, and no common word', async () => {
      const { cert, key } = await stack.cluster.clientCertificate('operator', ['system:masters']);
      const user = { 'client-certificate-data': base64(cert), 'client-key-data': base64(key) };
      const kubeconfig = base64(asYaml(stack.cluster.kubeconfig(user)));
      const { status, masks, log, summary, plan } = await step({ command: 'apply', kubeconfig, verbose: 'true' });
      expect([status, await epinio.tags('web')]).toEqual([0, ['1.0.0']]);

      const { username, password } = stack.registry;
      const credentials = [kubeconfig, base64(key), key.trim(), password, base64(`${username}:${password}`)];
      expect(masks).toEqual(expect.arrayContaining(credentials));
      const shown = log + summary + JSON.stringify(plan);
      expect(masks.flatMap((mask) => mask.split('\n')).filter((line) => shown.includes(line))).toEqual([]);
    });
  });

  needs('act', 'node24')('under act', () => {
    test('one identity plans, the other applies that plan, and a later step reads the outputs', async () => {
      const epinio = await stack.newInstallation({ namespace: 'epinio' });
      const identityOf = async (role) => {
        const { token } = await exampleIdentity(epinio, role);
        return { token, kubeconfig: asYaml(stack.cluster.kubeconfig({ token })) };
      };
      const [planner, applier] = [await identityOf('plan'), await identityOf('apply')];
      const workflow = readFileSync(join(ROOT, 'test/support/act-workflow.yml'));
      const repo = await gitRepo({ ...chartFiles('web'), '.github/workflows/test.yml': workflow });
      cpSync(join(ROOT, 'action.yml'), join(repo.dir, 'chartsync/action.yml'));
      cpSync(await bundleDir(), join(repo.dir, 'chartsync/dist'), { recursive: true });
      await repo.commit();

      const result = join(tempDir(), 'outputs.json');
      const { status, stdout, stderr } = await run(
        tools.act,
        [
          ...['push', '--platform', 'ubuntu-latest=-self-hosted', '--action-offline-mode', '--no-cache-server'],
          ...['--artifact-server-addr', '127.0.0.1', '--cache-server-addr', '127.0.0.1'],
          ...['--container-daemon-socket', '-', '--secret', 'GITHUB_TOKEN=unused-job-token'],
          ...['--secret', 'KUBECONFIG_PLAN', '--secret', 'KUBECONFIG_APPLY', '--var', `RESULT=${result}`],
        ],
        {
          cwd: repo.dir,
          env: {
            ACT_DISABLE_VERSION_CHECK: '1',
            DOCKER_HOST: `unix://${join(tempDir(), 'no-docker.sock')}`,
            KUBECONFIG_PLAN: planner.kubeconfig,
            KUBECONFIG_APPLY: base64(applier.kubeconfig),
            PATH: pathWith({ node: tools.node24, git: onPath('git')[0], sh: '/bin/sh' }),
          },
        },
      );
      expect(status, stdout + stderr).toBe(0);
      expect(JSON.parse(readFileSync(result, 'utf8'))).toMatchObject({
        plan: { outcome: 'success', outputs: { 'has-changes': 'true', created: '["web"]' } },
        apply: { outcome: 'success', outputs: { 'has-changes': 'true', created: '["web"]' } },
        again: { outcome: 'success', outputs: { 'has-changes': 'false', created: '[]' } },
        broken: { outcome: 'failure', outputs: { 'has-changes': 'false', created: '[]' } },
      });
      expect((await epinio.appChart('web')).spec.helmChart).toBe('epinio_appchart_web:1.0.0');
      expect(await epinio.tags('web')).toEqual(['1.0.0']);
      expect(stdout).toContain('the password is ***');
      expect(stdout + stderr).not.toContain(applier.token);
    });
  });
});
