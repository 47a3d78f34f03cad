import { openRun } from '../../../src/commands/shared/run.ts';
import { scan } from '../../../src/scan/scan.ts';
import { tempDir, testRuntime, writeTree } from '../../support/index.js';

export const HEAD = 'apiVersion: application.epinio.io/v1\nkind: AppChart\nmetadata:\n  name: web\n';
export const TARBALL = '  helmChart: https://charts.example.com/web-1.0.0.tgz\n';

/** Scans a folder, or files written to a new one. `faults` are the problems as `file:line rule`. */
export async function scanned(files, { path = '.', ...options } = {}) {
  const cwd = typeof files === 'string' ? files : writeTree(tempDir('repo'), files);
  const run = openRun({ path, options, runtime: testRuntime({ cwd }) });
  const { appCharts, problems } = await scan(run.repository, run.options, run.remote).finally(run.close);
  return {
    appCharts,
    problems,
    names: appCharts.map(({ name }) => name),
    faults: problems.map(({ file, line, rule }) => `${[file, line].filter(Boolean).join(':')} ${rule}`.trim()),
  };
}
