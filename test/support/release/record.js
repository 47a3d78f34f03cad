// Records a release: TEST_BUNDLE_DIR=CHECKOUT/dist npx vitest run --mode record
// It writes test/fixtures/releases/VERSION, which must not exist. vitest runs it because the runs import TypeScript.
import { cpSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import { expect, test } from 'vitest';
import { bundleDir, chartsync } from '../chartsync.js';
import { writeTree } from '../files.js';
import { specText } from '../repository.js';
import { ROOT } from '../tools.js';
import { storedDigests } from './digests.js';
import { RUNS } from './runs.js';
import { NEXT, openScene, TARGET } from './scene.js';

const APP = {
  kind: 'App',
  metadata: { namespace: 'workspace', name: 'shop' },
  spec: { chartname: 'web', settings: { appListeningPort: '8080' }, routes: ['shop.example.com'] },
};

async function printed(running) {
  const { status, stdout, stderr } = await running;
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

async function recordStored(folder) {
  const vendor = specText('vendor', { helmChart: 'https://charts.example.com/vendor-1.0.0.tgz' });
  await printed(chartsync(['init', 'web'], { cwd: writeTree(join(folder, 'repository'), { 'vendor.yaml': vendor }) }));
  const { repo, cwd, run } = await openScene(folder);
  await printed(run(['apply', repo.dir, ...TARGET, '--offline']));
  writeTree(cwd, { 'target/apps/shop.yaml': dump(APP) });
  await repo.commit(NEXT);
  await printed(run(['plan', repo.dir, ...TARGET, '--offline', '--out', 'plan.json', '--prune', '--in-use', 'update']));
  cpSync(cwd, folder, { recursive: true });
}

test('records the release', async () => {
  expect(process.env.TEST_BUNDLE_DIR).toBeDefined();
  const checkout = join(await bundleDir(), '..');
  const { version } = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));
  const folder = join(ROOT, 'test/fixtures/releases', version);
  mkdirSync(folder);
  await recordStored(folder);
  const runs = {};
  for (const [title, run] of Object.entries(RUNS)) runs[title] = await run(folder);
  const records = { runs, digests: await storedDigests() };
  for (const [name, record] of Object.entries(records)) {
    writeTree(folder, { [`${name}.json`]: `${JSON.stringify(record, null, 2)}\n` });
  }
});
