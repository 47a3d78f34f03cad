// Chart.lock as real Helm writes it is out of date for us exactly when it is for Helm.
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bump } from '../../src/commands/bump/bump.ts';
import { writeTree } from '../support/files.js';
import { gitRepo } from '../support/git.js';
import { chartFolder, chartYaml, helmBuilt, load, local, repositoryOf, under } from '../support/helm-charts.js';
import { needs } from '../support/needs.js';
import { run } from '../support/process.js';
import { testRuntime } from '../support/runtime.js';
import { tools } from '../support/tools.js';

const DB = local('db', {
  version: '>=1.0.0 <2',
  condition: 'a&b.enabled',
  tags: ['é'],
  enabled: true,
  'import-values': ['data', { parent: 'p', child: 'c' }],
  alias: 'main',
});
const INSIDE = { name: 'inside', version: '1.x' };
const reversed = (map) => Object.fromEntries(Object.entries(map).reverse());

const EDITS = [
  ['the order of keys', [reversed(DB), INSIDE], false],
  ['a condition', [{ ...DB, condition: 'other' }, INSIDE], true],
  ['a range', [{ ...DB, version: '^1' }, INSIDE], true],
  ['the order of dependencies', [INSIDE, DB], true],
  ['one dependency fewer', [DB], true],
];

for (const name of ['helm3', 'helm4']) {
  needs(name)(`a lock by ${name}`, () => {
    test('after each edit of Chart.yaml', async () => {
      const source = repositoryOf(
        chartFolder('web', { dependencies: [DB, INSIDE] }),
        under('web/charts', chartFolder('inside')),
        chartFolder('db'),
      );
      const root = await helmBuilt(tools[name], source, ['web']);
      for (const [edit, dependencies, isStale] of EDITS) {
        writeTree(root, { 'web/Chart.yaml': chartYaml('web', { dependencies }) });
        const { problems } = await load(root);
        const { stderr } = await run(tools[name], ['dependency', 'build', join(root, 'web')]);
        expect(stderr.includes('out of sync'), edit).toBe(isStale);
        expect(problems, edit).toEqual(isStale ? [expect.stringContaining('the lock is out of date')] : []);
      }
    });

    test('is one that Helm builds from after bump has raised a dependency', async () => {
      const exact = local('cache', { version: '1.0.0' });
      const source = repositoryOf(
        chartFolder('web', { dependencies: [DB, exact] }),
        chartFolder('db'),
        chartFolder('cache'),
      );
      const built = await helmBuilt(tools[name], source, ['web']);
      const repo = await gitRepo();
      cpSync(built, repo.dir, { recursive: true });
      await repo.commit({ 'web/charts': null });
      repo.write({ 'db/new.txt': 'new', 'cache/new.txt': 'new' });
      await bump({ path: '.', options: { base: 'HEAD' }, runtime: testRuntime({ cwd: repo.dir }) });
      expect(await run(tools[name], ['dependency', 'build', join(repo.dir, 'web')])).toMatchObject({ status: 0 });
      expect(readdirSync(join(repo.dir, 'web/charts'))).toEqual(['cache-1.0.1.tgz', 'db-1.0.1.tgz']);
    });
  });
}
