import { expect, test } from 'vitest';
import { openRun } from '../../../src/commands/shared/run.ts';
import { optionsFromEnvironment } from '../../../src/options/parse.ts';
import { OPTION_LIST } from '../../../src/options/table.ts';
import { gitRepo, testRuntime, writeTree } from '../../support/index.js';

async function optionsWith(config, { name = 'chartsync.yaml', path = '.', options = {} } = {}) {
  const cwd = writeTree((await gitRepo()).dir, { [name]: config, 'charts/x': '' });
  return openRun({ path, options, runtime: testRuntime({ cwd }) }).options;
}

const CLEAN = 'prune: true\nmax-deletes: 2\nignore:\n  - größe/**\n';

test.each([
  ['nothing odd', CLEAN],
  ['a BOM', `\ufeff${CLEAN}`],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['trailing spaces', CLEAN.replaceAll('\n', '  \n')],
  ['empty documents', `---\n---\n${CLEAN}---\n`],
  ['other words for true, and one glob', 'prune: Yes\nmax-deletes: "2"\nignore: größe/**\nadopt:\n'],
])('chartsync.yaml with %s is read', async (_, config) => {
  expect(await optionsWith(config)).toMatchObject({ prune: true, maxDeletes: 2, ignore: ['größe/**'], adopt: false });
});

test.each([
  ['Prune: true', 'chartsync.yaml:1: Prune is not an option\ndid you mean prune?'],
  ['prune: true\nmaxDeletes: 1', 'chartsync.yaml:2: maxDeletes is not an option\ndid you mean max-deletes?'],
  ['prune: maybe', '"maybe" is not true or false'],
  ['in-use: never', 'one of block, update, versioned'],
  ['ignore:\n\t- a', 'indented with a tab'],
  ['prune: true\n---\nadopt: true', 'several documents'],
  ['- prune', 'one option on each line'],
  [Buffer.from('\ufeffprune: true\n', 'utf16le'), 'save it as UTF-8'],
  [`# ${'x'.repeat(1024 * 1024)}`, '1 MiB at most'],
])('a bad chartsync.yaml is refused with the cause (%#)', async (config, cause) => {
  await expect(optionsWith(config)).rejects.toThrow(cause);
});

test.each(['chartsync.yml', 'ChartSync.yaml'])('%s is not silently passed over', async (name) => {
  await expect(optionsWith(CLEAN, { name })).rejects.toThrow('rename this file');
});

test("the root's chartsync.yaml holds for a folder below it, and gives way to flags and the environment", async () => {
  expect(await optionsWith(CLEAN, { path: 'charts', options: { prune: false } })).toMatchObject({
    prune: false,
    maxDeletes: 2,
  });
});

test('only policy can come from the repository', async () => {
  expect(OPTION_LIST.filter(({ policy }) => policy).map(({ name }) => name)).toEqual(
    'ignore owner prune max-deletes allow-empty adopt overwrite in-use allow-breaking no-render skip-rules strict offline'.split(
      ' ',
    ),
  );
  for (const { name } of OPTION_LIST.filter(({ policy }) => !policy)) {
    await expect(optionsWith(`${name}: x`)).rejects.toThrow(`${name} cannot be set here`);
  }
});

test('the environment is read by type, and an empty switch is not set', () => {
  const env = { CHARTSYNC_LOCK_TIMEOUT: '1.5m', CHARTSYNC_IGNORE: 'a\nb\n', CHARTSYNC_PRUNE: '', CHARTSYNC_ADOPT: '1' };
  expect(optionsFromEnvironment('apply', env)).toEqual({ lockTimeout: 90_000, ignore: ['a', 'b'], adopt: true });
  expect(() => optionsFromEnvironment('plan', { CHARTSYNC_MAX_DELETES: '-1' })).toThrow('CHARTSYNC_MAX_DELETES: "-1"');
});
