import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bundleDir, chartsync } from '../support/chartsync.js';
import { serve } from '../support/http.js';
import { gitRepo, onlyIf, tempDir, writeTree } from '../support/index.js';
import { run } from '../support/process.js';
import { chartFiles, runAction } from '../support/runner.js';

const kubeconfigFor = (server) => `current-context: a
contexts: [{ name: a, context: { cluster: a, user: a } }]
clusters: [{ name: a, cluster: { server: "${server}" } }]
users: [{ name: a, user: { token: MARKER } }]
`;

describe('on a machine that has a cluster of its own', () => {
  let own;
  let requests;
  let repository;
  let HOME;

  beforeAll(async () => {
    own = await serve((_, response) => response.writeHead(401).end(String(++requests)));
    HOME = writeTree(tempDir(), { '.kube/config': kubeconfigFor(own.url) });
    repository = await gitRepo(chartFiles('web'));
  });
  afterAll(() => own?.stop());

  function step(inputs, event) {
    requests = 0;
    return runAction(
      { 'no-render': 'true', comment: 'false', ...inputs },
      { workspace: repository.dir, env: { HOME }, event },
    );
  }

  test.each(['kubeconfig', 'epinio-url', 'plan', 'path'])("the Action's apply refuses an empty %s", async (name) => {
    const { status, errors } = await step({ command: 'apply', [name]: '' });
    expect([status, requests, errors]).toEqual([1, 0, [expect.stringContaining(`the input ${name} is empty`)]]);
  });

  test('with those inputs left out, the Action goes to that cluster', async () => {
    expect((await step({ command: 'apply' })).errors.join()).toContain(`${own.url} rejected the credentials`);
  });

  test("a fork's plan is compared with its base", async () => {
    const pull_request = { number: 1, base: { sha: await repository.git('rev-parse', 'HEAD') } };
    const { status, plan } = await step({ kubeconfig: '' }, { pull_request });
    expect([status, requests, plan.target.kind]).toEqual([0, 0, 'revision']);
  });

  test.each([
    ['--kubeconfig', (text) => [['--kubeconfig', text]]],
    ['KUBECONFIG', (text) => [[], { KUBECONFIG: text }]],
    ['the argument of plan', (text) => [[text]]],
  ])("a kubeconfig's content in %s is neither printed nor saved", async (origin, place) => {
    const [args, env] = place(kubeconfigFor(own.url));
    const out = join(tempDir(), 'plan.json');
    const { status, stdout, stderr } = await chartsync(['plan', '--out', out, ...args], {
      cwd: repository.dir,
      env: { HOME, ...env },
    });
    const all = stdout + stderr + (existsSync(out) ? readFileSync(out, 'utf8') : '');
    expect([status, all.includes('MARKER')]).toEqual([1, false]);
    expect(all).toContain(`${origin} seems to hold the content of a file`);
  });

  test.each([
    [[''], {}, 'the argument of apply'],
    [[], { CHARTSYNC_TARGET_DIR: '' }, 'CHARTSYNC_TARGET_DIR'],
  ])('apply %j refuses to go on with %j', async (args, env, origin) => {
    const result = await chartsync(['apply', '--yes', ...args], { cwd: repository.dir, env: { HOME, ...env } });
    expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining(`${origin} is empty`) });
  });
});

onlyIf(existsSync('/dev/full'), 'needs /dev/full')('standard output without room', () => {
  test.each([
    ['a full disk', 'exec "$@" --help > /dev/full'],
    ['a result on a full disk', 'exec "$@" check --allow-empty --no-render > /dev/full'],
    ['a disk that fills up', 'ulimit -f 1; trap "" XFSZ; exec "$@" --help > out'],
  ])('%s gives one line and the status 1', async (_, script) => {
    const command = [process.execPath, join(await bundleDir(), 'cli.js')];
    const { status, stderr } = await run('sh', ['-c', script, 'sh', ...command], { cwd: tempDir() });
    expect([status, stderr]).toEqual([1, expect.stringMatching(/^error: cannot write to standard output.*\n.*\n$/)]);
  });
});
