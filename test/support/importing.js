import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { apply } from '../../src/commands/apply.ts';
import { importInstallation } from '../../src/commands/import/import.ts';
import { plan } from '../../src/commands/plan.ts';
import { withDefaults } from '../../src/options/parse.ts';
import { tempDir } from './files.js';
import { testRuntime } from './runtime.js';

export const request = (path, options) => ({
  path,
  options: { offline: true, noRender: true, ...options },
  runtime: testRuntime(),
});

/** Imports the target of `options`. `results` is by name. */
export async function importFrom(options, dir = tempDir('imported')) {
  const results = await importInstallation(dir, withDefaults(options), testRuntime());
  const all = () => readdirSync(dir, { recursive: true }).filter((path) => statSync(join(dir, path)).isFile());
  return {
    dir,
    results: Object.fromEntries(results.map(({ name, ...result }) => [name, result])),
    files: () => all().sort(),
    read: (file) => readFileSync(join(dir, file), 'utf8'),
  };
}

/** Adoption is the only change of exactly these AppCharts, and leaves nothing to do. */
export async function expectOnlyAdoption(dir, target, names) {
  const options = { ...target, owner: 'the-importer' };
  const adopted = await apply(request(dir, { ...options, adopt: true }));
  expect(adopted.problems.filter(({ severity }) => severity === 'error')).toEqual([]);
  const adoption = { action: 'update', push: false, fields: [], files: [], outcome: 'done' };
  const reasons = [expect.stringMatching(/^adopts an AppChart/)];
  expect(adopted.changes).toMatchObject(names.map((name) => ({ name, ...adoption, reasons })));
  expect((await plan(request(dir, options))).changes).toMatchObject(
    names.map((name) => ({ name, action: 'unchanged' })),
  );
}
