import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { chartsync, gitRepo, tempDir } from '../../support/index.js';

const WORKFLOW = '.github/workflows/chartsync.yml';

/** The branches that the workflow applies, and what its two steps get besides the command and the kubeconfig. */
function readWorkflow(dir) {
  const { on, jobs } = load(readFileSync(join(dir, WORKFLOW), 'utf8'));
  const [plan, apply] = [jobs.plan, jobs.apply].map(({ steps }) => {
    const { command, kubeconfig, ...inputs } = steps.at(-1).with;
    return inputs;
  });
  expect(apply).toEqual(plan);
  return { branches: on.push.branches, inputs: plan };
}

async function importWithWorkflow(cwd, ...args) {
  const result = await chartsync(['import', ...args, '--workflow', '--target-dir', tempDir('target')], { cwd });
  expect(result).toMatchObject({ status: 0, stdout: expect.stringContaining(`Wrote ${WORKFLOW}`) });
  return readWorkflow(cwd);
}

test('import writes a workflow with no input that is not needed', async () => {
  expect(await importWithWorkflow((await gitRepo()).dir, '.')).toEqual({ branches: ['main'], inputs: {} });
});

test("it carries the folder, Epinio's namespace and the owner, as text", async () => {
  const { dir } = await gitRepo();
  const { inputs } = await importWithWorkflow(dir, `ops/#1: \${{ a }}`, '--namespace', '0123', '--owner', 'acme');
  expect(inputs).toEqual({ path: `ops/#1: \${{ '\${{' }} a }}`, namespace: '0123', owner: 'acme' });
});

test('init carries the folder that it runs in, and the namespace', async () => {
  const { dir } = await gitRepo();
  mkdirSync(join(dir, 'platform'));
  await chartsync(['init', 'web', '--workflow', '--namespace', 'paas'], { cwd: join(dir, 'platform') });
  expect(readWorkflow(dir).inputs).toEqual({ path: 'platform', namespace: 'paas' });
});

test("the default branch is the remote's, whatever is checked out", async () => {
  const remote = await gitRepo();
  await remote.git('branch', '--move', 'trunk+1');
  const { dir, git } = await gitRepo({}, { origin: remote.dir });
  await git('switch', '--create', 'import-charts');
  expect((await importWithWorkflow(dir, '.')).branches).toEqual(['trunk\\+1']);
});

test.each([
  ['develop', ['symbolic-ref', 'refs/remotes/origin/HEAD', 'refs/remotes/origin/develop']],
  ['master', ['branch', '--move', 'master'], ['switch', '--create', 'import-charts']],
  ['live', ['branch', '--move', 'live']],
])('when the remote does not answer, the checkout tells that it is %s', async (branch, ...commands) => {
  const { dir, git } = await gitRepo();
  for (const command of commands) await git(...command);
  expect((await importWithWorkflow(dir, '.')).branches).toEqual([branch]);
});
