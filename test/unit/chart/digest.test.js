import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { packChart, unpackChart } from '../../../src/chart/archive.ts';
import { chartDigest } from '../../../src/chart/digest.ts';
import { writeTree } from '../../support/files.js';
import { entriesOf, load, loadClean, repositoryOf, tarOf, under } from '../../support/helm-charts.js';

const SPEC = 'apiVersion: application.epinio.io/v1\nkind: AppChart\n';
const CHART_YAML = `apiVersion: v2
name: web
version: 1.2.3+up4
description: "Café\\tcrème"
deprecated: false
annotations: {b: two, a: "<one>"}
maintainers: [{name: Team, email: team@example.com}]
dependencies:
  - {name: lib, version: ^1, repository: "file://../lib", import-values: [{parent: p, child: c}]}
`;
const WEB = {
  'Chart.yaml': CHART_YAML,
  '.helmignore': '*.bak\n',
  'Z.txt': 'capital',
  'values.yaml': '\ufeffa: 1\r\n',
  'templates/a.yaml': SPEC,
  'é.bin': Buffer.from([0, 255]),
};
const LIB = { 'Chart.yaml': 'name: lib\nversion: 1.0.0\ntype: library\n', 'templates/_a.tpl': '' };
const source = (changes = {}) => repositoryOf(under('web', WEB), under('lib', LIB), changes);
const digestOf = async (root) => chartDigest(await loadClean(root));

// Installations hold digests of this format. If this value has to change, the format needs a new name.
const V1 = 'v1:sha256:fdd96d2137661397d34f9b7b658ddeaf5d1843f17419b1c18088525331dd146f';

describe('format v1', () => {
  test('has the pinned value', async () => {
    expect(await digestOf(source())).toBe(V1);
  });

  test('is what docs/reference/packaging.md describes', () => {
    const sha256 = (data) => createHash('sha256').update(data).digest('hex');
    const listed = {
      '.helmignore': '*.bak\n',
      'Chart.yaml':
        '{"annotations":{"a":"<one>","b":"two"},"apiVersion":"v2","dependencies":[{"import-values":[{"child":"c","parent":"p"}],"name":"lib","repository":"file://../lib","version":"^1"}],"description":"Café crème","maintainers":[{"email":"team@example.com","name":"Team"}],"name":"web","version":"1.2.3+up4"}',
      'Z.txt': 'capital',
      'charts/lib/Chart.yaml': '{"apiVersion":"v1","name":"lib","type":"library","version":"1.0.0"}',
      'charts/lib/templates/_a.tpl': '',
      'templates/a.yaml': SPEC,
      'values.yaml': 'a: 1\r\n',
      'é.bin': Buffer.from([0, 255]),
    };
    const lines = Object.entries(listed).map(([path, content]) => `${sha256(content)}  ${path}\n`);
    expect(`v1:sha256:${sha256(lines.join(''))}`).toBe(V1);
  });
});

describe('the digest stays', () => {
  test.for([
    ['an ignored file', { 'web/notes.bak': 'x' }],
    ['a spec', { 'web/appchart.yaml': SPEC, 'web/specs/more.yml': `a: 1\n---\n${SPEC}`, 'lib/a.yaml': SPEC }],
    ['chartsync.yaml', { 'web/chartsync.yaml': 'prune: true' }],
    ['.git and node_modules', { 'web/.git/HEAD': 'x', 'web/files/node_modules/a': 'x' }],
    ['a comment and CRLF in Chart.yaml', { 'web/Chart.yaml': `# note\n${CHART_YAML}`.replaceAll('\n', '\r\n') }],
    ['a leftover of helm dependency build', { 'web/charts/lib-1.0.0.tgz': 'stale', 'web/charts/lib.prov': '' }],
  ])('with %s', async ([, changes]) => {
    expect(await digestOf(source(changes))).toBe(V1);
  });

  test('when files are touched, and so do the bytes of the archive', async () => {
    const root = source();
    const before = await packChart(await loadClean(root));
    for (const path of readdirSync(root, { recursive: true })) utimesSync(join(root, path), 1000, 2000);
    const chart = await loadClean(root);
    expect(chartDigest(chart)).toBe(V1);
    expect(await packChart({ ...chart, files: new Map([...chart.files].reverse()) })).toEqual(before);
  });

  test("whatever an archive's order, times, modes, top folder, gzip level, lock time and packing of subcharts", async () => {
    const unpacked = { ...WEB, ...under('charts/any-name', LIB), 'Chart.lock': 'generated: "2020-01-01T00:00:00Z"' };
    const nested = gzipSync(tarOf(entriesOf(under('lib', LIB))));
    const packed = { ...WEB, 'charts/lib.tgz': nested, 'Chart.lock': 'generated: "2030-01-01T00:00:00Z"' };
    const stamped = (entry) => ({ ...entry, mtime: new Date(), mode: 0o755, uid: 1000 });
    const folder = { path: 'other/', type: 'Directory' };
    const archives = [
      gzipSync(tarOf(entriesOf(under('web', unpacked))), { level: 0 }),
      gzipSync(
        tarOf([
          folder,
          ...entriesOf(under('other', { ...packed, 'a.yaml': SPEC }))
            .reverse()
            .map(stamped),
        ]),
      ),
      await packChart(await loadClean(source())),
    ];
    for (const archive of archives) expect(chartDigest(await unpackChart(archive))).toBe(V1);
  });
});

test('the digest changes with any file, name or field that Helm reads', async () => {
  const changes = [
    { 'web/values.yaml': 'a: 1\n' },
    { 'web/empty': '' },
    { 'web/Z.txt': null },
    { 'web/Z.txt': null, 'web/z.txt': 'capital' },
    { 'web/Chart.yaml': `${CHART_YAML}appVersion: x\n` },
    { 'web/crds/a.yaml': SPEC },
    { 'lib/templates/_a.tpl': ' ' },
  ];
  const digests = await Promise.all(changes.map((change) => digestOf(writeTree(source(), change))));
  expect(new Set([V1, ...digests]).size).toBe(changes.length + 1);
});

test('the source tree is never written to, whether or not the chart loads', async () => {
  const broken = `${CHART_YAML}  - {name: gone, version: 1.0.0, repository: "oci://registry.example.com"}\n`;
  const root = source({ 'web/charts/lib-0.1.0.tgz': 'stale', 'broken/Chart.yaml': broken });
  const snapshot = () =>
    ['.', ...readdirSync(root, { recursive: true })].map((path) => {
      const stats = statSync(join(root, path), { bigint: true });
      return [path, stats.ctimeNs, stats.isFile() && readFileSync(join(root, path))];
    });
  const before = snapshot();
  await packChart(await loadClean(root));
  expect((await load(root, 'broken')).chart).toBeUndefined();
  expect(snapshot()).toEqual(before);
});
