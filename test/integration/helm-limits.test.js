// Input past a limit is refused by the real program, with little memory to do it in.
import { symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { chartsync } from '../support/chartsync.js';
import { tempDir, writeTree } from '../support/files.js';
import { chartFolder, chartYaml, local, MIB, repositoryOf, tarOf, tgzOf } from '../support/helm-charts.js';
import { shareOf } from '../support/size.js';

const HEAP_MIB = 128;
/** Buffers lie outside the heap, so the peak of the whole process is held to this. */
const PEAK_MIB = 300;
const REPORT_PEAK = "process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS));";

async function packageCapped(root) {
  const probe = join(writeTree(tempDir('probe'), { 'peak.cjs': REPORT_PEAK }), 'peak.cjs');
  const env = { NODE_OPTIONS: `--max-old-space-size=${HEAP_MIB} --require ${JSON.stringify(probe)}` };
  const args = ['package', 'web', '--output', join(tempDir('out'), 'web.tgz')];
  const { status, stdout, stderr } = await chartsync(args, { cwd: root, env });
  expect(Number(/peak (\d+)/.exec(stderr)?.[1]) / 1024, stderr.slice(0, 500)).toBeLessThan(PEAK_MIB);
  return { status, printed: (stdout + stderr).replace(/\s+/g, ' ') };
}

const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const webWith = (files) => repositoryOf(chartFolder('web', {}, files));
const withValues = (text) => webWith({ 'values.yaml': text });

function withSparseFiles(count, bytes) {
  const root = webWith(Object.fromEntries(times(count, (index) => [index, ''])));
  for (let index = 0; index < count; index++) truncateSync(join(root, 'web', String(index)), bytes);
  return root;
}

/** Gzip members can be joined, so a bomb costs nothing to make. */
const ZEROS = gzipSync(Buffer.alloc(4 * MIB));
const header = (fields) => gzipSync(tarOf([fields]).subarray(0, 512));
const withArchive = (...members) => webWith({ 'charts/bomb-1.0.0.tgz': Buffer.concat(members.flat(2)) });

function libraries(depth, fanOut) {
  const level = (at) => times(fanOut, (index) => `lib-${at}-${index}`);
  const needing = (name, at) =>
    chartFolder(name, { dependencies: at < depth ? level(at).map((one) => local(one)) : [] });
  return repositoryOf(
    needing('web', 0),
    ...times(depth, (at) => level(at).map((name) => needing(name, at + 1))).flat(),
  );
}

function linksThatMultiply() {
  const root = repositoryOf(chartFolder('web'), Object.fromEntries(times(21, (at) => [`d${at}/a`, ''])));
  for (let at = 0; at < 20; at++) for (const name of 'xy') symlinkSync(`../d${at + 1}`, join(root, `d${at}`, name));
  symlinkSync('../d0', join(root, 'web/d'));
  return root;
}

const laughs = times(30, (at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}, *a${at}]`).join('\n');
const nested = (depth) => tgzOf('db', {}, depth > 0 ? { 'charts/db.tgz': nested(depth - 1) } : {});

test.for(
  shareOf([
    ['a file of 4 GiB', () => withSparseFiles(1, 4096 * MIB), "is larger than 5 MiB, Helm's limit for one file"],
    ['files of 2 GiB in all', () => withSparseFiles(500, 4 * MIB), "the chart's files reach 100 MiB"],
    ['too many files', () => withSparseFiles(10_000, 0), 'more than 10000 files'],
    ['links that multiply', linksThatMultiply, 'more than 10000'],
    ['libraries that multiply', () => libraries(15, 3), 'more than 10000 files'],
    ['libraries nested too deep', () => libraries(25, 1), 'nested more than 20 deep'],
    [
      'too many dependencies',
      () => webWith({ 'Chart.yaml': chartYaml('web', { dependencies: times(501, (at) => local(`d${at}`)) }) }),
      'more than 500 dependencies',
    ],
    ['too many ignore rules', () => webWith({ '.helmignore': 'a\n'.repeat(1001) }), 'more than 1000 rules'],
    ['deep YAML', () => withValues(`a: ${'['.repeat(100_000)}`), 'maxDepth'],
    ['dense YAML', () => withValues(`a: [${'1,'.repeat(2 * MIB)}]`), 'more than 250000 keys and list items'],
    ['aliases that multiply', () => withValues(`a0: &a0 x\n${laughs}`), 'its aliases expand to more than'],
    ['an alias of itself', () => withValues('a: &a [*a]'), 'alias'],
    ['too many aliases', () => withValues(`a: &a x\nb: [${'*a,'.repeat(20_000)}]`), 'maxAliases'],
    [
      'a long text that aliases repeat',
      () =>
        webWith({ 'Chart.yaml': `${chartYaml('web')}a: &a ${'x '.repeat(MIB)}\nkeywords: [${'*a,'.repeat(9000)}]` }),
      'its aliases expand to more than',
    ],
    [
      'an entry of 2 GiB',
      () =>
        withArchive(
          header({ path: 'a/b', size: 2048 * MIB }),
          times(512, () => ZEROS),
        ),
      'is larger than 5 MiB',
    ],
    [
      'entries of 2 GiB in all',
      () => withArchive(times(512, (at) => [header({ path: `a/${at}`, size: 4 * MIB }), ZEROS])),
      'reach 100 MiB',
    ],
    [
      '2 GiB of padding',
      () =>
        withArchive(
          tgzOf('bomb'),
          times(512, () => ZEROS),
        ),
      'inflates to much more than the files',
    ],
    [
      'too many entries',
      () => withArchive(gzipSync(tarOf(times(10_001, (at) => ({ path: `a/${at}` }))))),
      'more than 10000 files',
    ],
    ['archives in archives', () => withArchive(nested(25)), 'nested more than 20 deep'],
  ]),
)('%s', async ([, make, message]) => {
  const { status, printed } = await packageCapped(make());
  expect(printed).toContain(message);
  expect(status).toBe(1);
});

test('YAML just inside the limits is packaged in the same memory', async () => {
  const values = times(249_000, (at) => `key-${at}: ${at}`).join('\n');
  expect((await packageCapped(withValues(values))).status).toBe(0);
});
