import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, test } from 'vitest';
import { bundleDir, gitRepo, needs, onPath, output, pathWith, ROOT, run, tempDir, tools } from '../support/index.js';
import { helms, shareOf } from '../support/size.js';

const WORKFLOW = '.github/workflows/chartsync.yml';

/** With an empty cache, so an installation that needs any other package fails. */
const npm = (cwd, ...args) => output('npm', [...args, '--offline', '--no-audit', '--no-fund'], { cwd });

/** The tracked files as they are now, and a fresh bundle, committed to a new repository. */
async function release() {
  const copy = await gitRepo({}, { origin: null });
  const tracked = await output('git', ['-c', 'safe.directory=*', 'ls-files', '-z', '--', ':!dist'], { cwd: ROOT });
  for (const file of tracked.split('\0').filter((each) => each && existsSync(join(ROOT, each)))) {
    cpSync(join(ROOT, file), join(copy.dir, file));
  }
  cpSync(await bundleDir(), join(copy.dir, 'dist'), { recursive: true });
  await copy.commit();
  return copy.dir;
}

const SOURCES = {
  async 'npm pack'(source) {
    const folder = tempDir('packed');
    await npm(source, 'pack', '--pack-destination', folder);
    return join(folder, readdirSync(folder)[0]);
  },
  'a git URL': (source) => `git+${pathToFileURL(source)}`,
};

needs('helm3', 'helm4')('chartsync, installed outside the checkout', () => {
  let source;
  beforeAll(async () => {
    source = await release();
  });

  describe.each(shareOf(Object.keys(SOURCES)))('from %s', (way) => {
    const prefix = tempDir('prefix');
    const installed = join(prefix, 'lib/node_modules/chartsync');
    beforeAll(async () => npm(prefix, 'install', '--global', '--prefix', prefix, await SOURCES[way](source)));

    async function chartsync(cwd, args, helm) {
      const PATH = pathWith({ node: process.execPath, git: onPath('git')[0], helm });
      const { status, stdout, stderr } = await run(join(prefix, 'bin/chartsync'), args, { cwd, env: { PATH } });
      expect(status, stdout + stderr).toBe(0);
      return stdout;
    }

    test('brings its schemas and licences, and no other package', () => {
      const files = readdirSync(installed, { recursive: true });
      expect(files).toEqual(expect.arrayContaining(['schemas/appchart.schema.json', 'dist/licenses.txt', 'LICENSE']));
      expect(files.filter((file) => /^(node_modules|src|test)\b/.test(file))).toEqual([]);
    });

    test('applies the examples, and then finds nothing to do', async () => {
      const cwd = tempDir();
      cpSync(join(installed, 'examples'), join(cwd, 'examples'), { recursive: true });
      const args = ['apply', 'examples', '--target-dir', 'target', '--offline'];
      expect(await chartsync(cwd, args)).toMatch(/Result: \d+ created/);
      expect(await chartsync(cwd, args)).toContain('Nothing to do');
    });

    test('init in an empty folder offers the workflow, and its chart is applied', async () => {
      const cwd = tempDir();
      expect(await chartsync(cwd, ['init', 'shop'])).toContain('--workflow also writes');
      expect(readdirSync(cwd)).toEqual(['charts']);
      expect(await chartsync(cwd, ['apply', '--target-dir', tempDir()], tools.helm4)).toContain('1 created');
    });

    test('init in a repository only adds, and passes check --strict and helm lint', async () => {
      const repository = await gitRepo({ 'README.md': 'Ours', '.github/workflows/other.yml': 'name: Other\n' });
      await chartsync(repository.dir, ['init', 'shop', '--workflow']);
      expect((await repository.git('status', '--short')).split('\n')).toEqual([`?? ${WORKFLOW}`, '?? charts/']);
      expect(readFileSync(join(repository.dir, WORKFLOW), 'utf8')).toContain('command: apply');
      for (const helm of helms('helm3').map((name) => tools[name])) {
        expect(await chartsync(repository.dir, ['check', '--strict'], helm)).toContain('1 AppChart: no problems');
        expect(await output(helm, ['lint', '--strict', join(repository.dir, 'charts/shop')])).toContain(
          '0 chart(s) failed',
        );
      }
    });
  });
});
