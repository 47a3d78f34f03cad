import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { gitRepo, needs, output, ROOT, run, tempDir, tools, writeTree } from '../support/index.js';

const read = (path, dir = ROOT) => readFileSync(join(dir, path), 'utf8');
const filesIn = (folder) => readdirSync(join(ROOT, folder)).map((name) => `${folder}/${name}`);

needs('actionlint')('actionlint', () => {
  /** The Action stands in the repository, so that its inputs and outputs are checked too. */
  async function lint(workflow) {
    const { dir } = await gitRepo({
      'action.yml': read('action.yml'),
      'dist/action.js': '',
      '.github/workflows/ci.yml': read('.github/workflows/ci.yml'),
      '.github/workflows/test.yml': workflow.replaceAll('uses: your-org/chartsync@v0', 'uses: ./'),
    });
    const { status, stdout, stderr } = await run(tools.actionlint, [], { cwd: dir });
    return [status, stdout + stderr];
  }

  test.each([...filesIn('examples/workflows'), ...filesIn('.github/workflows')])('accepts %s', async (file) => {
    expect(await lint(read(file))).toEqual([0, '']);
  });

  test('accepts the steps in the manual', async () => {
    const blocks = [...read('docs/guides/use-github.md').matchAll(/^```yaml\n(- .*?)^```/gms)];
    const job = 'on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n';
    expect(blocks).not.toHaveLength(0);
    for (const [, steps] of blocks) expect(await lint(job + steps.replace(/^(?=.)/gm, '      '))).toEqual([0, '']);
  });

  test('would notice an input that the Action lacks', async () => {
    const workflow = read('examples/workflows/nightly-drift.yml').replace('verify:', 'verified:');
    expect(await lint(workflow)).toEqual([1, expect.stringContaining('input "verified" is not defined')]);
  });
});

describe('scripts/generate.js --check', () => {
  const script = join(ROOT, 'scripts/generate.js');
  const check = (...args) => run(process.execPath, [script, '--check', ...args]);

  test('finds the generated files current', async () => {
    expect(await check()).toMatchObject({ status: 0, stderr: '' });
  });

  test('names a file that was edited or is missing, and writes nothing', async () => {
    const dir = tempDir();
    await output(process.execPath, [script, dir]);
    const edited = read('action.yml', dir).replace('  prune:', '  purge:');
    writeTree(dir, { 'action.yml': edited, 'docs/reference/options.md': null });
    const { status, stderr } = await check(dir);
    expect([status, stderr.match(/^\S+(?= is out of date)/gm)]).toEqual([
      1,
      ['action.yml', 'docs/reference/options.md'],
    ]);
    expect(read('action.yml', dir)).toBe(edited);
  });
});
