import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { load, loadAll } from 'js-yaml';
import { expect, test } from 'vitest';
import { apply } from '../../../src/commands/apply.ts';
import { check } from '../../../src/commands/check.ts';
import { init } from '../../../src/commands/init/init.ts';
import { plan } from '../../../src/commands/plan.ts';
import { renderJson } from '../../../src/report/redact.ts';
import { request } from '../../support/importing.js';
import { ROOT, run, tempDir, testRuntime, writeTree } from '../../support/index.js';
import { chartAt } from '../../support/watch.js';

function faultFinder(name, change = (schema) => schema) {
  const schema = JSON.parse(readFileSync(join(ROOT, 'schemas', `${name}.schema.json`), 'utf8'));
  const validate = new Ajv({ allErrors: true, allowUnionTypes: true }).compile(change(schema));
  return (value) => (validate(value) ? [] : validate.errors.map((fault) => `${fault.instancePath} ${fault.message}`));
}

const specFaults = faultFinder('appchart');
const configFaults = faultFinder('chartsync');
const planFaults = faultFinder('plan');

function specsBelow(folder) {
  return readdirSync(folder, { recursive: true })
    .filter((file) => /\.ya?ml$/.test(file) && !file.includes('templates'))
    .flatMap((file) => loadAll(readFileSync(join(folder, file), 'utf8')))
    .filter((document) => document?.kind === 'AppChart');
}

async function chartsyncAccepts(files) {
  const dir = writeTree(tempDir(), { ...chartAt('web', '1.0.0'), ...files });
  return (await check(request(dir))).problems.every(({ severity }) => severity !== 'error');
}

test("the examples' specs and init's are valid", async () => {
  const runtime = testRuntime();
  await init(runtime, { name: 'shop', workflow: false });
  const specs = [join(ROOT, 'examples'), runtime.cwd].flatMap(specsBelow);
  expect(specs.map(({ metadata }) => metadata.name)).toEqual(expect.arrayContaining(['web', 'from-oci', 'shop']));
  expect(specs.flatMap(specFaults)).toEqual([]);
});

test.each([
  ['', true],
  ['spec:', true],
  ['  labels:\n  annotations:\nspec: {values: , settings: {a: {type: string, enum: }}}', true],
  ['  annotations: {chartsync/keep: true, team: 7}', true],
  ['  uid: 1a\nstatus: {}', true],
  ['spec: {values: {tag: 1.10, debug: yes, none: ~}}', true],
  ['spec: {settings: {size: {type: integer, minimum: 0}, mode: {type: string, enum: [yes, 1]}}}', true],
  ['spec: {values: {image: {tag: a}}}', false],
  ['spec: {values: [a]}', false],
  ['spec: {descripton: a}', false],
  ['spec: {settings: {debug: {type: boolean}}}', false],
  ['spec: {settings: {debug: {minimum: 1}}}', false],
  ['spec: {settings: {debug: }}', false],
  ['  annotations: {chartsync/in-use: replace}', false],
  ['  title: a', false],
])('a spec that goes on with %j is valid: %s, to the schema and to chartsync', async (rest, isValid) => {
  const text = `apiVersion: application.epinio.io/v1\nkind: AppChart\nmetadata:\n  name: web\n${rest}\n`;
  expect(specFaults(load(text)).length === 0).toBe(isValid);
  expect(await chartsyncAccepts({ 'charts/web/appchart.yaml': text })).toBe(isValid);
});

test.each([
  ['prune: true\nmax-deletes: 10\nin-use: versioned\nowner: platform\nignore: [old, 2024]', true],
  ['prune: yes\nmax-deletes: "10"\nignore: old\nowner:', true],
  ['environments:\n  staging:\n  production: {pinned: true, max-deletes: 1}', true],
  ['environments: {production: {max-deletes: many}}', false],
  ['environments: {production: {kubeconfig: admin.yaml}}', false],
  ['environments: {"a b": {}}', false],
  ['environments: [production]', false],
  ['pinned: true', false],
  ['prune: perhaps', false],
  ['max-deletes: -1', false],
  ['max-deletes: many', false],
  ['in-use: replace', false],
  ['maxDeletes: 1', false],
  ['kubeconfig: admin.yaml', false],
  ['show-values: true', false],
  ['ignore: [{a: b}]', false],
  ['- prune', false],
])('the chartsync.yaml %j is valid: %s, to the schema and to chartsync', async (text, isValid) => {
  expect(configFaults(load(text)).length === 0).toBe(isValid);
  expect(await chartsyncAccepts({ 'chartsync.yaml': text })).toBe(isValid);
});

test('real plans are valid, and the schema names all their fields', async () => {
  const closed = (schema) =>
    JSON.parse(JSON.stringify(schema), (_, part) => (part?.required ? { ...part, additionalProperties: false } : part));
  const dir = writeTree(tempDir(), {
    ...chartAt('web', '1.0.0'),
    ...chartAt('api', '1.0.0'),
    ...chartAt('old', '1.0.0'),
  });
  const options = { targetDir: tempDir(), owner: 'platform', root: dir, prune: true };
  const out = join(tempDir(), 'plan.json');
  const plans = [await check(request(dir)), await apply(request(dir, options))];
  writeTree(dir, { ...chartAt('web', '2.0.0', { description: 'Second' }), 'charts/api/a.txt': '', 'charts/old': null });
  plans.push(await plan(request(dir, { ...options, out })));
  writeTree(dir, { 'charts/web/appchart.yaml': 'kind: AppChart\nspec: [' });
  plans.push(await plan(request(dir, options)));
  const printed = [...plans.map((each) => renderJson(each)), readFileSync(out, 'utf8')].map((text) => JSON.parse(text));

  expect(printed[2].changes.map(({ action }) => action).sort()).toEqual(['blocked', 'delete', 'update']);
  expect(printed[3].problems).toMatchObject([{ line: 2 }]);
  expect(printed.flatMap(faultFinder('plan', closed))).toEqual([]);
  const [change] = printed[2].changes;
  expect(planFaults({ ...printed[2], later: true })).toEqual([]);
  expect(
    planFaults({ ...printed[2], formatVersion: 2, changes: [{ ...change, action: 'move', push: undefined }] }),
  ).toEqual([
    '/formatVersion must be equal to constant',
    "/changes/0 must have required property 'push'",
    '/changes/0/action must be equal to one of the allowed values',
  ]);
});

test('the schemas are current, and --check finds one that is not', async () => {
  const generate = (...args) => run(process.execPath, [join(ROOT, 'scripts/generate.js'), ...args]);
  const dir = tempDir();
  await generate(dir);
  for (const file of readdirSync(join(ROOT, 'schemas'))) {
    expect(readFileSync(join(ROOT, 'schemas', file), 'utf8')).toBe(readFileSync(join(dir, 'schemas', file), 'utf8'));
  }
  writeTree(dir, { 'schemas/plan.schema.json': '{}' });
  expect(await generate('--check', dir)).toMatchObject({
    status: 1,
    stderr: 'schemas/plan.schema.json is out of date; run node scripts/generate.js\n',
  });
});
