// A chart's identity. It is stored on AppCharts: a change to what is hashed needs a new version (docs/reference/packaging.md).

import { dump } from 'js-yaml';
import { isMap } from '../lib/data.ts';
import { memoized } from '../lib/memo.ts';
import { sha256 } from '../model/bytes.ts';
import type { Chart, ChartMetadata } from '../model/chart.ts';
import { type Files, isChartsyncFile, isLocalDependency, isNeverPackaged, splitFiles } from './content.ts';
import { loadMetadata } from './metadata.ts';

/** Helm adds, drops and rewrites these. What they decide is in the metadata and the subcharts. */
const BOOKKEEPING = ['Chart.lock', 'requirements.lock', 'requirements.yaml'];

interface ContentFile {
  /** From the root of the outermost chart. */
  path: string;
  /** From the root of the chart or subchart that it belongs to. */
  name: string;
  bytes: Buffer;
  /** Of the chart or subchart that it belongs to. */
  metadata: ChartMetadata;
}

function* walk(files: Files, metadata: ChartMetadata, prefix: string, isSource: boolean): Generator<ContentFile> {
  const { own, folders, archives } = splitFiles(files);
  for (const [name, bytes] of archives) own.set(`charts/${name}`, bytes);
  for (const [name, bytes] of own) {
    if (!isNeverPackaged(name) && !(isSource && isChartsyncFile(name, bytes)))
      yield { path: prefix + name, name, bytes, metadata };
  }
  for (const [folder, inside] of folders) {
    const below = `${prefix}charts/${folder}/`;
    const subchart = loadMetadata(inside, below);
    yield* walk(inside, subchart, below, isSource && isLocalDependency(metadata, subchart.name));
  }
}

/** The files that chartsync would have packaged, in order: `helm package` also ships specs and `.git`. */
export function packagedFiles(chart: Chart): ContentFile[] {
  return [...walk(chart.files, chart.metadata, '', true)].sort((a, b) => (a.path < b.path ? -1 : 1));
}

export function contentFiles(chart: Chart): ContentFile[] {
  return packagedFiles(chart).filter(({ name }) => !BOOKKEEPING.includes(name));
}

/** Compact, with the keys of every map sorted as text. `canonicalJson` puts numeric keys first, which would change digests. */
function sortedJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(sortedJson).join(',')}]`;
  if (!isMap(value)) return JSON.stringify(value);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${sortedJson(value[key])}`).join(',')}}`;
}

const hashBytes = memoized<Buffer, string>(sha256);
// JSON and not the YAML below, whose form is the library's to change.
const hashMetadata = memoized((metadata: ChartMetadata) => sha256(sortedJson(metadata)));
const toYaml = memoized((metadata: ChartMetadata) => Buffer.from(dump(metadata, { lineWidth: -1, noRefs: true })));

export function chartDigest(chart: Chart): string {
  const lines = contentFiles(chart).map(
    ({ path, name, bytes, metadata }) =>
      `${name === 'Chart.yaml' ? hashMetadata(metadata) : hashBytes(bytes)}  ${path}\n`,
  );
  return `v1:sha256:${sha256(lines.join(''))}`;
}

/** The files that the digest covers, with each Chart.yaml in a normal form. */
export function canonicalFiles(chart: Chart): Map<string, Buffer> {
  return new Map(
    contentFiles(chart).map(({ path, name, bytes, metadata }) => [
      path,
      name === 'Chart.yaml' ? toYaml(metadata) : bytes,
    ]),
  );
}
