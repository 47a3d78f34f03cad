import { expect, test } from 'vitest';
import { check } from '../../../src/commands/check.ts';
import { tempDir, writeTree } from '../../support/files.js';
import { smallChart } from '../../support/repository.js';
import { testRuntime } from '../../support/runtime.js';

const CONFLICT = '# first\r\n<<<<<<< HEAD\r\nversion: 1.0.1\r\n=======\r\nversion: 1.1.0\r\n>>>>>>> topic\r\n';

test.each([
  ['chartsync.yaml', 'error'],
  ['charts/web/Chart.yaml', 'error'],
  ['charts/web/values.yaml', 'error'],
  ['charts/web/templates/_helpers.tpl', 'warning'],
])('a merge conflict in %s is named, at its line', async (file, severity) => {
  const cwd = writeTree(tempDir('repo'), { ...smallChart('web'), [file]: CONFLICT });
  const { problems } = await check({ path: '.', options: { noRender: true }, runtime: testRuntime({ cwd }) });
  expect(problems).toMatchObject([{ file, line: 2, severity, message: expect.stringContaining('merge conflict') }]);
});
