// Chart folders for tests, loaded by chartsync and by real Helm.

import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { dump } from 'js-yaml';
import { Header } from 'tar/header';
import { packChart } from '../../src/chart/archive.ts';
import { createChartLoader } from '../../src/chart/load.ts';
import { describePlace, ProblemError, UserError } from '../../src/model/problem.ts';
import { DISK } from '../../src/repository/files.ts';
import { tempDir, writeTree } from './files.js';
import { output, run } from './process.js';

export const MIB = 1024 * 1024;

export function chartYaml(name, fields = {}) {
  return dump({ apiVersion: 'v2', name, version: '1.0.0', ...fields });
}

/** Renders the name and version that Helm gave the chart, its values and its files. */
const REPORT = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Chart.Name }}
data:
  version: {{ .Chart.Version | quote }}
  values: {{ toJson .Values | quote }}
  files: {{ .Files.Glob "files/**" | toJson | quote }}
`;

/** The files of an application chart, by path from its root. */
export function chartFiles(name, fields, files = {}) {
  return { 'Chart.yaml': chartYaml(name, fields), 'templates/report.yaml': REPORT, ...files };
}

export function under(folder, files) {
  return Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]));
}

/** A chart in the folder of its name. */
export function chartFolder(name, fields, files) {
  return under(name, chartFiles(name, fields, files));
}

export function local(name, fields = {}) {
  return { name, version: '1.0.0', repository: `file://../${name}`, ...fields };
}

export function repositoryOf(...trees) {
  return writeTree(tempDir('charts'), Object.assign({}, ...trees));
}

const OFFLINE = { dependency: ({ repository }) => Promise.reject(new UserError(`${repository} is out of reach`)) };

export function loaderOf(root, remote = OFFLINE) {
  return createChartLoader({ root, boundary: root, files: DISK, omit: () => false, remote });
}

const describe = (problem) => `${problem.severity} ${describePlace(problem)}: ${problem.message}`;

/** Gives `{ chart, problems }`, with problems as `SEVERITY FILE:LINE: MESSAGE`, and no chart after an error. */
export async function load(root, folder = 'web', remote = OFFLINE) {
  try {
    const { chart, warnings } = await loaderOf(root, remote).load(join(root, folder));
    return { chart, problems: warnings.map(describe) };
  } catch (thrown) {
    if (!(thrown instanceof ProblemError)) throw thrown;
    return { problems: thrown.problems.map(describe) };
  }
}

/** Throws for any problem, even a warning. */
export async function loadClean(root, folder, remote) {
  const { chart, problems } = await load(root, folder, remote);
  if (problems.length > 0) throw new Error(problems.join('\n'));
  return chart;
}

export const pathsOf = (chart) => [...chart.files.keys()].sort();

export async function archiveFile(chart) {
  return join(writeTree(tempDir('archive'), { 'chart.tgz': await packChart(chart) }), 'chart.tgz');
}

/** An uncompressed tar of `{ path, content }` entries. Any other field goes into the header as it is. */
export function tarOf(entries) {
  const blocks = entries.flatMap(({ content = '', ...fields }) => {
    const [block, bytes] = [Buffer.alloc(512), Buffer.from(content)];
    new Header({ type: 'File', mode: 0o644, mtime: new Date(0), size: bytes.length, ...fields }).encode(block);
    return [block, bytes, Buffer.alloc(-bytes.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

export const entriesOf = (files) => Object.entries(files).map(([path, content]) => ({ path, content }));

/** A chart's archive, made without the code under test. */
export function tgzOf(name, fields, files) {
  return gzipSync(tarOf(entriesOf(chartFolder(name, fields, files))));
}

/** A copy of the repository after `helm dependency build` in each folder, in that order. */
export async function helmBuilt(helm, root, folders) {
  const copy = tempDir('built');
  cpSync(root, copy, { recursive: true, verbatimSymlinks: true });
  for (const folder of folders) await output(helm, ['dependency', 'build', join(copy, folder)]);
  return copy;
}

/** The archives of `helm package`, in the order of the folders, whose charts must differ in name or version. */
export async function helmPackage(helm, folders) {
  const destination = tempDir('packaged');
  const printed = await output(helm, ['package', '--destination', destination, ...folders]);
  const files = [...printed.matchAll(/saved it to: (.*)/g)].map(([, file]) => file);
  if (readdirSync(destination).length !== folders.length) throw new Error(`archives overwrote each other:\n${printed}`);
  return files.map((file) => readFileSync(file));
}

/** What one `helm lint` says of each chart. Unlike other commands, it goes on after a chart that fails. */
export async function helmLint(helm, charts) {
  const { stdout, stderr } = await run(helm, ['lint', ...charts]);
  const reports = stdout.split(/^==> Linting .*\n/m).slice(1);
  if (reports.length !== charts.length) throw new Error(`helm lint stopped early:\n${stderr}`);
  return reports;
}
