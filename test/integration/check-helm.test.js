import { chmodSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findHelm } from '../../src/helm/helm.ts';
import { checkChart } from '../../src/judge/contract/contract.ts';
import { chartOf, EXTRA, GOOD, specOf } from '../support/check-charts.js';
import { ENDLESS_TEMPLATE } from '../support/faults/helm.js';
import { needs, tempDir, testRuntime, tools, writeTree } from '../support/index.js';

/** A stand-in that answers for its version, and otherwise runs `body`. */
async function scriptedHelm(body, { requestTimeout = 120_000, env } = {}) {
  const dir = writeTree(tempDir('helm'), { helm: `#!/bin/sh\n[ "$1" = version ] && echo v3.19.0 && exit\n${body}\n` });
  chmodSync(join(dir, 'helm'), 0o755);
  const helm = await findHelm(testRuntime({ env }), { helm: join(dir, 'helm'), requestTimeout });
  onTestFinished(() => helm.close());
  return helm;
}

const DECLARED = { name: 'good', spec: specOf(), skippedRules: [] };

test('no more processes run at once than there are cores', async () => {
  const helm = await scriptedHelm('mkdir -p live; touch live/$$; sleep 0.1; ls live | wc -l; rm live/$$');
  const runs = Array.from({ length: 3 * availableParallelism() }, () => helm.run(['template'], chartOf(GOOD), {}));
  const counts = (await Promise.all(runs)).map(({ stdout }) => Number(stdout));
  expect(Math.min(...counts)).toBeGreaterThan(0);
  expect(Math.max(...counts)).toBeLessThanOrEqual(availableParallelism());
});

test('Helm gets no credential from the environment, and no value on its command line', async () => {
  const helm = await scriptedHelm('env; echo "$@"', { env: { GITHUB_TOKEN: 'marker-1', KUBECONFIG: 'marker-2' } });
  const { stdout } = await helm.run(['template'], chartOf(GOOD), { token: 'marker-3' });
  expect(stdout).toContain('--values -');
  expect(stdout).not.toContain('marker');
});

test('output without end is cut off', async () => {
  const { outcome, stderr } = await (await scriptedHelm('exec yes')).run(['template'], chartOf(GOOD), {});
  expect({ outcome, stderr }).toEqual({ outcome: 'cut-off', stderr: 'Helm printed over 32 MiB' });
});

needs('helm4')('the time limit', () => {
  test('ends a template that does not finish, and is named', async () => {
    const helm = await findHelm(testRuntime(), { helm: tools.helm4, requestTimeout: 5000 });
    onTestFinished(() => helm.close());
    expect(await checkChart(helm, DECLARED, chartOf({ ...GOOD, [EXTRA]: ENDLESS_TEMPLATE }))).toMatchObject([
      { rule: 'render', message: expect.stringContaining('Helm did not finish in 5 s (--request-timeout)') },
    ]);
  });
});
