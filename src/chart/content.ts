// Which files of a chart are its content, and where its subcharts lie.

import { decodeText } from '../lib/yaml/parse.ts';
import type { Chart, ChartMetadata } from '../model/chart.ts';
import { LOCK_FILE } from '../model/environments.ts';
import { UserError } from '../model/problem.ts';
import { isYamlName, mentionsSpec } from '../model/spec-file.ts';
import { memoized } from './cache.ts';
import { MAX_PATH_LENGTH } from './limits.ts';

export type Files = ReadonlyMap<string, Buffer>;

const BOM = Buffer.from([0xef, 0xbb, 0xbf]);

/** Helm cuts one each time that it loads a file, so only cutting all gives a result that lasts. */
export function withoutBom(bytes: Buffer): Buffer {
  let start = 0;
  while (bytes[start] === BOM[0] && BOM.equals(bytes.subarray(start, start + 3))) start += 3;
  return start === 0 ? bytes : bytes.subarray(start);
}

/** Why Helm could not load a file at this path from an archive, or the path would leave the chart. */
export function pathFault(path: string): string | undefined {
  if (/^(\/|[a-z]:\/)|(^|\/)\.{0,2}(\/|$)/i.test(path)) return 'is not a path inside the chart';
  if (path.startsWith('..')) return 'starts with "..", which Helm refuses in an archive';
  if (/[\\\p{Cc}]/u.test(path)) return 'has a backslash or a control character in its name';
  return path.length > MAX_PATH_LENGTH ? `has a path of more than ${MAX_PATH_LENGTH} characters` : undefined;
}

export function isNeverPackaged(path: string): boolean {
  return /(^|\/)(\.[gG][iI][tT]|node_modules)(\/|$)/.test(path);
}

/** Helm skips these directly under `charts/`; a provenance file is of no use once its archive is unpacked. */
export function isNoSubchart(name: string): boolean {
  return /^[._]|\.prov$/.test(name);
}

const holdsSpec = memoized((bytes: Buffer) => mentionsSpec(decodeText(bytes)));

/** Whether a file in a chart of the repository is addressed to chartsync rather than Helm. */
export function isOurs(path: string, bytes: Buffer): boolean {
  if (path === 'chartsync.yaml' || path === LOCK_FILE) return true;
  return (
    isYamlName(path) && !/^(templates\/|charts\/|crds\/|Chart\.yaml$|values\.yaml$)/.test(path) && holdsSpec(bytes)
  );
}

export function isLocal(repository: string | undefined): repository is `file://${string}` {
  return repository?.startsWith('file://') ?? false;
}

export function isLocalDependency(parent: ChartMetadata, name: string): boolean {
  return parent.dependencies?.some((declared) => declared.name === name && isLocal(declared.repository)) ?? false;
}

interface Parts {
  own: Map<string, Buffer>;
  /** The folders directly under `charts/`, by name. */
  folders: Map<string, Map<string, Buffer>>;
  /** The files directly under `charts/`, by name. */
  archives: Map<string, Buffer>;
}

export function splitFiles(files: Files): Parts {
  const parts: Parts = { own: new Map(), folders: new Map(), archives: new Map() };
  for (const [path, bytes] of files) {
    const [, name, rest] = /^charts\/([^/]+)(?:\/(.*))?$/s.exec(path) ?? [];
    if (name === undefined) parts.own.set(path, bytes);
    else if (isNoSubchart(name)) continue;
    else if (rest === undefined) parts.archives.set(name, bytes);
    else parts.folders.set(name, (parts.folders.get(name) ?? new Map()).set(rest, bytes));
  }
  return parts;
}

function sameFiles(a: Files, b: Files): boolean {
  return a.size === b.size && [...a].every(([path, bytes]) => b.get(path)?.equals(bytes));
}

function folderOf({ name, version }: ChartMetadata, subcharts: readonly Chart[]): string {
  const isAlone = subcharts.every(({ metadata }) => metadata.name !== name || metadata.version === version);
  const folder = isAlone ? name : `${name}-${version}`;
  return isNoSubchart(folder) || isNeverPackaged(folder) || folder.endsWith('.tgz') ? `chart-${folder}-folder` : folder;
}

/** Puts each subchart in `charts/NAME/`, or in `charts/NAME-VERSION/` beside another version of itself. */
export function withSubcharts(own: Files, subcharts: readonly Chart[]): Files {
  const files = new Map(own);
  const placed = new Map<string, Chart>();
  for (const subchart of subcharts) {
    const folder = folderOf(subchart.metadata, subcharts);
    const other = placed.get(folder);
    if (other && !sameFiles(other.files, subchart.files)) {
      const { name, version } = subchart.metadata;
      throw new UserError(
        `two different subcharts are both ${name} ${version}; remove one, or give it another version`,
      );
    }
    placed.set(folder, subchart);
    for (const [path, bytes] of subchart.files) files.set(`charts/${folder}/${path}`, bytes);
  }
  return files;
}
