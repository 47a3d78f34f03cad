import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { gitRepo, ROOT, startProxy, tempDir, waitFor, writeTree } from '../support/index.js';
import { rendered } from '../support/rendered-markdown.js';
import { chartFiles, onEachNode, specText, startAction } from '../support/runner.js';

const NOTHING = {
  'has-changes': 'false',
  created: '[]',
  updated: '[]',
  deleted: '[]',
  blocked: '[]',
  unfinished: '[]',
  'plan-file': expect.stringMatching(/plan\.json$/),
};

/** Those of `status` and `rollout`, which are tested with these commands. */
const OF_APPS = ['behind', 'breaking', 'unhealthy', 'deployed', 'failed', 'report-file'];

test('the outputs that the tests expect are those of action.yml', () => {
  expect(Object.keys(load(readFileSync(join(ROOT, 'action.yml'), 'utf8')).outputs)).toEqual([
    ...Object.keys(NOTHING),
    ...OF_APPS,
  ]);
});

onEachNode('outputs', (runAction, node) => {
  async function setUp(files = chartFiles('web')) {
    const repo = await gitRepo(files);
    const target = tempDir('target');
    const step = (inputs, options) =>
      runAction({ 'target-dir': target, ...inputs }, { workspace: repo.dir, ...options });
    return { repo, target, step };
  }

  test('plan is the default; then an apply, no change, and every kind of change', async () => {
    const { repo, target, step } = await setUp({ ...chartFiles('api'), ...chartFiles('old'), ...chartFiles('web') });
    const all = { ...NOTHING, 'has-changes': 'true', created: '["api","old","web"]' };
    const planned = await step({});
    expect([planned.status, planned.outputs, readdirSync(target)]).toEqual([0, all, []]);

    const applied = await step({ command: 'apply' });
    expect([applied.status, applied.outputs]).toEqual([0, all]);
    expect(rendered(applied.summary).rows[1].at(-1)).toBe('done');

    const idle = await step({ command: 'apply' });
    expect([idle.status, idle.outputs]).toEqual([0, NOTHING]);
    expect(idle.summary).toContain('Nothing to do: 3 unchanged');

    repo.write({
      ...chartFiles('api', '1.1.0'),
      ...chartFiles('new'),
      ...chartFiles('web', '1.0.0', { 'values.yaml': 'a: 1\n' }),
      'charts/old': null,
    });
    const mixed = await step({ prune: 'true' });
    expect(mixed.status).toBe(1);
    expect(mixed.outputs).toEqual({
      ...all,
      created: '["new"]',
      updated: '["api"]',
      deleted: '["old"]',
      blocked: '["web"]',
    });
    expect(rendered(mixed.summary).rows.map(([name]) => name)).toEqual(['AppChart', 'web', 'old', 'api', 'new']);
    expect(mixed.plan.changes).toHaveLength(4);
  });

  test.each([
    [{ command: 'destroy' }, 'the input command: "destroy" is not one of plan, apply, check, status, rollout'],
    [{ prune: 'maybe' }, 'the input prune: "maybe" is not true or false'],
    [{ path: 'nowhere' }, 'nowhere does not exist'],
    [{ command: 'apply', dry_run: 'true' }, 'there is no input dry_run\nwrite dry-run'],
    [{ command: 'apply', base: 'main' }, 'the input base is for command: plan'],
    [{ plan: 'plan.json' }, 'the input plan is for command: apply'],
    [{ command: 'apply', plan: 'none.json' }, 'none.json cannot be read'],
  ])('the bad input %j fails, writes nothing, and sets every output', async (inputs, message) => {
    const { target, step } = await setUp();
    const { status, outputs, errors, summary, plan } = await step(inputs);
    expect([status, outputs, readdirSync(target)]).toEqual([1, NOTHING, []]);
    expect(errors).toEqual([expect.stringContaining(message)]);
    expect(rendered(summary).texts('li')[0]).toContain(message);
    expect(plan.problems).toHaveLength(1);
  });

  test('an error in the repository sets every output, and never reads as nothing to do', async () => {
    const { step } = await setUp(chartFiles('web', '1.x'));
    const { status, outputs, summary } = await step({ command: 'apply' });
    expect([status, outputs]).toEqual([1, NOTHING]);
    expect(summary).toContain('No plan, and nothing was written');
  });

  test('a cancelled job sets every output', async () => {
    const server = await startProxy({ intercept: () => 'hang' });
    const workspace = writeTree(tempDir('workspace'), chartFiles('web'));
    const running = await startAction({ 'epinio-url': server.url, 'epinio-token': 'some-token' }, { workspace, node });
    await waitFor(() => server.requests.length > 0, 'the first request');
    running.child.kill('SIGINT');
    running.child.kill('SIGTERM');
    const { status, outputs, errors } = await running.finished.finally(server.stop);
    expect([status, outputs, errors]).toEqual([1, NOTHING, [expect.stringContaining('was interrupted')]]);
  });

  test('an input wins over a variable, which wins over chartsync.yaml; an input that is not set is not given', async () => {
    const { step } = await setUp({ ...chartFiles('web'), 'chartsync.yaml': 'owner: file\n' });
    const env = { CHARTSYNC_OWNER: 'variable' };
    const runs = [await step({ owner: 'input' }, { env }), await step({ owner: '(not set)' }, { env }), await step({})];
    expect(runs.map(({ plan }) => plan.owner)).toEqual(['input', 'variable', 'file']);
  });

  test('detailed-exitcode fails the step when changes are pending, and dry-run writes nothing', async () => {
    const { target, step } = await setUp();
    const { status, errors, outputs } = await step({
      command: 'apply',
      'dry-run': 'True',
      'detailed-exitcode': 'true',
    });
    expect([status, outputs.created, readdirSync(target)]).toEqual([2, '["web"]', []]);
    expect(errors).toEqual(['changes are pending, and detailed-exitcode is on']);
  });

  test('a later apply takes plan-file, unless the repository has changed since', async () => {
    const { repo, target, step } = await setUp();
    const plan = (await step({})).outputs['plan-file'];
    repo.write(chartFiles('web', '2.0.0'));
    const refused = await step({ command: 'apply', plan });
    expect([refused.status, readdirSync(target)]).toEqual([1, []]);
    expect(refused.outputs).toEqual({ ...NOTHING, unfinished: '["web"]' });
    expect(refused.errors).toEqual([expect.stringContaining('the saved plan is refused')]);

    repo.write(chartFiles('web'));
    const applied = await step({ command: 'apply', plan });
    expect([applied.status, applied.outputs.created]).toEqual([0, '["web"]']);
  });

  test('plan-file holds no values, even with show-values and when out cannot be written', async () => {
    const spec = specText('web', 'spec:\n  values:\n    key: marker-value\n');
    const { step } = await setUp(chartFiles('web', '1.0.0', { 'appchart.yaml': spec }));
    const { status, summary, plan } = await step({ 'show-values': 'true', out: 'charts/web/Chart.yaml/plan.json' });
    expect([status, plan.changes[0].name]).toEqual([1, 'web']);
    expect(summary).toContain('marker-value');
    expect(JSON.stringify(plan)).not.toContain('marker-value');
  });

  test("the job's token, which the runner gives to every step, causes no warning in a status", async () => {
    const step = await runAction({ command: 'status', 'github-token': 'ghs_job_token' }, { workspace: tempDir() });
    expect([step.warnings, step.errors]).toEqual([[], [expect.stringContaining('no credentials')]]);
  });

  test('check needs no credentials and no git', async () => {
    const workspace = writeTree(tempDir('workspace'), chartFiles('web'));
    const passed = await runAction({ command: 'check', 'no-render': 'true' }, { workspace });
    expect([passed.status, passed.outputs, passed.plan.checked]).toEqual([0, NOTHING, ['web']]);
    expect(passed.summary).toContain('Checked 1 AppChart, and rendered none: no problems');

    const strict = await runAction({ command: 'check', strict: 'true', prune: 'true' }, { workspace });
    expect([strict.status, strict.outputs]).toEqual([1, NOTHING]);
    expect(strict.errors).toEqual([expect.stringContaining('no helm on PATH')]);
    expect(strict.warnings).toEqual([expect.stringMatching(/^the input prune .* it has no effect$/)]);
  });
});
