import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { init } from '../../../src/commands/init/init.ts';
import { UserError } from '../../../src/model/problem.ts';
import { ROOT, tempDir, testRuntime, writeTree } from '../../support/index.js';

const WORKFLOW = '.github/workflows/chartsync.yml';

function folder(files = {}) {
  const cwd = writeTree(tempDir(), files);
  const runtime = testRuntime({ cwd });
  return {
    cwd,
    runtime,
    init: (name, workflow = false) => init(runtime, { name, workflow }),
    read: (file) => readFileSync(join(cwd, file), 'utf8'),
    list: () => readdirSync(cwd, { recursive: true }).sort(),
  };
}

async function expectRefusal(here, name, message) {
  const before = here.list();
  const thrown = await here.init(name, true).catch((error) => error);
  expect(thrown).toBeInstanceOf(UserError);
  expect(thrown.message).toMatch(message);
  expect(here.list()).toEqual(before);
}

test('writes a chart and its spec, and lists them', async () => {
  const here = folder();
  const written = await here.init('shop');
  const templates = ['deployment.yaml', 'service.yaml', 'ingress.yaml', '_epinio.tpl', '_scheduling.tpl'];
  const files = ['Chart.yaml', 'appchart.yaml', 'values.yaml', ...templates.map((file) => `templates/${file}`)];
  expect(written).toEqual(files.map((file) => `charts/shop/${file}`));
  expect(here.list().filter((path) => path.includes('.'))).toEqual(written.toSorted());
  expect(written.map(here.read).join('')).not.toContain('app-common');
});

test.each(['123', 'yes', 'null', '1.10', '1e3', 'a--b.c', 'a'.repeat(63)])('the name %s stays text', async (name) => {
  const here = folder();
  await here.init(name);
  expect(load(here.read(`charts/${name}/Chart.yaml`)).name).toBe(name);
  expect(load(here.read(`charts/${name}/appchart.yaml`)).metadata.name).toBe(name);
});

test.each(['', 'Shop', 'my_app', 'a b', '-a', 'a-', 'a..b', 'a.-b', '..', '../a', 'a/b', 'a\\b', 'é', 'a\n', 'a"'])(
  'refuses the name %j',
  (name) => expectRefusal(folder(), name, /cannot name an AppChart\nuse a-z/),
);

test('refuses a long name', () => expectRefusal(folder(), 'a'.repeat(64), /more than 63 characters/));

test('writes nothing when one file exists', async () => {
  const here = folder({ 'charts/shop/templates/ingress.yaml': 'mine' });
  await expectRefusal(here, 'shop', 'charts/shop/templates/ingress.yaml already exists');
  expect(here.read('charts/shop/templates/ingress.yaml')).toBe('mine');
});

test('does not write through a dangling symlink', async () => {
  const here = folder();
  mkdirSync(join(here.cwd, 'charts/shop'), { recursive: true });
  symlinkSync('../../elsewhere', join(here.cwd, 'charts/shop/values.yaml'));
  await expectRefusal(here, 'shop', 'charts/shop/values.yaml already exists');
});

test('takes back only its own files when a write fails', () =>
  expectRefusal(folder({ '.github': '', 'charts/shop/README.md': '' }), 'shop', `could not write ${WORKFLOW}`));

test('refuses to start a subchart', () =>
  expectRefusal(folder({ 'Chart.yaml': '' }), 'shop', /this folder is a chart/));

test('in a folder of a repository, puts the workflow at the root and keeps out of charts', async () => {
  const here = folder({ '.git/HEAD': '', 'platform/README.md': '', 'web/Chart.yaml': '', 'web/files/a': '' });
  const initIn = (path) => init(testRuntime({ cwd: join(here.cwd, path) }), { name: 'shop', workflow: true });
  await expect(initIn('web/files')).rejects.toThrow('.. is a chart');
  expect(await initIn('platform')).toContain(`../${WORKFLOW}`);
  expect(here.list()).toEqual(expect.arrayContaining([WORKFLOW, 'platform/charts/shop/Chart.yaml']));
});

test('writes the example workflow', async () => {
  const here = folder();
  expect(await here.init('shop', true)).toContain(WORKFLOW);
  expect(here.read(WORKFLOW)).toBe(readFileSync(join(ROOT, 'examples/workflows/plan-and-apply.yml'), 'utf8'));
});

test('leaves an existing workflow alone, and says so', async () => {
  const here = folder({ [WORKFLOW]: 'mine' });
  expect(await here.init('shop', true)).not.toContain(WORKFLOW);
  expect(here.read(WORKFLOW)).toBe('mine');
  expect(here.runtime.logs).toEqual([{ level: 'info', message: `${WORKFLOW} exists and is left as it is` }]);
});
