import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { micromark } from 'micromark';
import { gfm, gfmHtml } from 'micromark-extension-gfm';
import { expect, test } from 'vitest';
import { docs } from '../../../src/commands/docs.ts';
import { renderCatalogue } from '../../../src/report/catalogue.ts';
import { tempDir, writeTree } from '../../support/files.js';
import { importFrom } from '../../support/importing.js';
import { actionsOf, smallChart, specText, syncedRepo } from '../../support/repository.js';
import { testRuntime } from '../../support/runtime.js';
import { directorySite } from '../../support/sites.js';

const PORT = { type: 'integer', minimum: '1', maximum: '65535' };
const NOTED = { ...PORT, description: 'Where the app listens', example: '8080' };
const web = (spec, metadata) => ({ ...smallChart('web'), 'charts/web/appchart.yaml': specText('web', spec, metadata) });

async function catalogue(files, options = {}) {
  const runtime = testRuntime({ cwd: writeTree(tempDir('repo'), files) });
  return { page: renderCatalogue(await docs({ path: '.', options, runtime })), logs: runtime.logs };
}

test('the catalogue has each AppChart with its settings and its push line, and no value or location', async () => {
  const settings = { port: NOTED, tier: { type: 'string', enum: ['a', 'b'] }, bad: { ...PORT, example: '0' } };
  const { page, logs } = await catalogue({
    ...web({ settings, values: { token: 'Zq7xK2' } }, { annotations: { 'chartsync/in-use': 'versioned' } }),
    'vendor.yaml': specText('vendor', { helmChart: 'https://charts.example.com/v-2.0.0.tgz?key=Zq7xK2' }),
  });
  expect(page).toContain('epinio push --name my-app --app-chart web-1-0-0 --chart-value port=8080\n');
  expect(page).toContain('| `port` | integer | `1` to `65535` | Where the app listens | `8080` |');
  expect(page).toContain('| `tier` | string | `a`, `b` |');
  expect(page).toContain('## `vendor`\n\nChart version: `2.0.0`');
  expect(page).not.toMatch(/Zq7x|token/);
  expect(logs).toContainEqual({ level: 'warn', message: expect.stringContaining('example of setting bad') });
});

test('what users wrote stays text, in the page and in a shell', async () => {
  const text = '<b>x</b> | [a](b) `c` *d* $(echo no) it\'s, "q"';
  const settings = {
    [text]: { type: 'string', description: `${text}\n# e`, example: text },
    two: { type: 'string', example: 'a\nb' },
  };
  const { page } = await catalogue(web({ shortDescription: text, description: `# f\n\n\`\`\`\n${text}`, settings }));
  const html = micromark(page, { allowDangerousHtml: true, extensions: [gfm()], htmlExtensions: [gfmHtml()] });
  expect(html).not.toMatch(/<b>|<em>|href="b"|<h1>[ef]/);
  expect(html.match(/<td>/g)).toHaveLength(2 + 2 * 5);

  const line = /^epinio push .*/m.exec(page)[0];
  const { stdout } = spawnSync('/bin/sh', ['-c', `epinio() { printf '%s\\n' "$@"; }; ${line}`], { encoding: 'utf8' });
  const field = `"${`${text}=${text}`.replaceAll('"', '""')}"`;
  expect(stdout.split('\n')).toEqual(['push', '--name', 'my-app', '--app-chart', 'web', '--chart-value', field, '']);
});

test('--env shows what that environment has, and an error gives no page', async () => {
  const files = {
    ...web({ settings: { port: NOTED } }),
    'chartsync.yaml': 'environments: { staging: {}, production: {} }\n',
    'overlay.yaml': specText(
      'web',
      { settings: { port: { maximum: '9000' } } },
      { annotations: { 'chartsync/overlay': 'production' } },
    ),
  };
  expect((await catalogue(files, { env: 'production' })).page).toContain('`1` to `9000` | Where the app listens');
  expect((await catalogue(files)).page).toContain('`1` to `65535`');
  await expect(catalogue(web({ settings: { port: { type: 'int' } } }))).rejects.toThrow('appchart.yaml:');
});

test('description and example reach no target, and change no plan', async () => {
  const site = await directorySite();
  const repo = await syncedRepo(web({ settings: { port: PORT } }), site.options);
  const out = join(tempDir('plan'), 'plan.json');
  await repo.plan({ out });
  repo.write(web({ settings: { port: NOTED } }));
  expect((await repo.apply({ plan: out })).changes).toMatchObject([{ action: 'create', outcome: 'done' }]);
  expect((await site.appChart('web')).spec.settings).toEqual({ port: PORT });

  await site.patchSpec('web', { settings: { port: { ...PORT, description: 'Written by hand', example: '80' } } });
  expect(actionsOf(await repo.plan())).toEqual({ web: 'unchanged' });
  expect((await importFrom(site.options)).read('charts/web/appchart.yaml')).toMatch(/Written by hand\n +example: .80./);
});
