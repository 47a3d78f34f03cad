// Which files of a chart are its content, and where its subcharts lie.

import { memoized } from '../lib/memo.ts';
import { decodeText } from '../model/bytes.ts';
import type { Chart, ChartMetadata } from '../model/chart.ts';
import { error, type Place, type Problem, UserError, withWayOut } from '../model/problem.ts';
import { isYamlName, LOCK_FILE, mentionsSpec } from '../model/repository.ts';
import { MAX_PATH_LENGTH } from './limits.ts';

export type Files = ReadonlyMap<string, Buffer>;

const BOM = Buffer.from([0xef, 0xbb, 0xbf]);

/** Helm strips one byte order mark each time it loads a file. Stripping all of them keeps the digest stable. */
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

/** Whether a file in a chart of the repository is meant for chartsync, and not for Helm. */
export function isChartsyncFile(path: string, bytes: Buffer): boolean {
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

function subchartFolder({ name, version }: ChartMetadata, subcharts: readonly Chart[]): string {
  const isAlone = subcharts.every(({ metadata }) => metadata.name !== name || metadata.version === version);
  const folder = isAlone ? name : `${name}-${version}`;
  return isNoSubchart(folder) || isNeverPackaged(folder) || folder.endsWith('.tgz') ? `chart-${folder}-folder` : folder;
}

/** Puts each subchart in `charts/NAME/`, or in `charts/NAME-VERSION/` beside another version of itself. */
export function withSubcharts(own: Files, subcharts: readonly Chart[]): Files {
  const files = new Map(own);
  const placed = new Map<string, Chart>();
  for (const subchart of subcharts) {
    const folder = subchartFolder(subchart.metadata, subcharts);
    const other = placed.get(folder);
    if (other && !sameFiles(other.files, subchart.files)) {
      const { name, version } = subchart.metadata;
      throw new UserError(
        `two different subcharts are both ${name} ${version}`,
        'remove one, or give it another version',
      );
    }
    placed.set(folder, subchart);
    for (const [path, bytes] of subchart.files) files.set(`charts/${folder}/${path}`, bytes);
  }
  return files;
}

/** Git LFS's own limit. */
const MAX_POINTER_BYTES = 1024;
const POINTER = /^version https?:\/\/(git-lfs|hawser|git-media)\.\S+\s/;

/** What a checkout holds in place of a file that Git LFS has not fetched. */
export function isLfsPointer(bytes: Buffer): boolean {
  return bytes.length < MAX_POINTER_BYTES && POINTER.test(bytes.toString());
}

export function lfsPointer(place: Place): Problem {
  const advice = 'run git lfs pull to fetch the LFS files, or give actions/checkout lfs: true';
  return error('lfs-pointer', withWayOut('this file is a Git LFS pointer', advice), place);
}

/** For a pointer that came in an archive, which git cannot replace. */
export function packagedLfsPointer(path: string, place: Place): Problem {
  const advice = 'fetch its LFS files with git lfs pull and package it again, or use another version';
  return error('lfs-pointer', withWayOut(`a dependency was packaged with a Git LFS pointer as ${path}`, advice), place);
}

// Editors, merges and people leave copies of a spec beside it. A spec's values may be secret, and whoever can pull a
// chart can read its files.

/** `appchart.yaml.rej` or `.appchart.yaml.swp` may hold the values and nothing else. */
const NAMED_AFTER_SPEC = /(^|\/)[.#_~]*appchart[^/]*\.(ya?ml[^/]+|orig|rej|bak|old|sw[a-p])$/i;
const NAMED_AFTER_YAML = /\.ya?ml[^/]+$/i;
/** A README that shows a spec starts with prose, or fences it. */
const STARTS_AS_MANIFEST = /^\s*(---|\{|<{7}|["']?(apiVersion|kind|metadata|spec)["']?\s*:)/;
const KIND = [Buffer.from('AppChart'), Buffer.from('AppChart', 'utf16le').subarray(0, -1)];

/** Empty for the many files that cannot hold a spec. UTF-16 and an editor's swap file are text between zeros. */
const readPossibleSpec = memoized((bytes: Buffer) =>
  KIND.some((kind) => bytes.includes(kind)) ? bytes.toString().replace(/[\0\ufffd]/g, '') : '',
);

/** The path within the chart or subchart that the file belongs to. Undefined for a file that Helm itself uses. */
function ownName(path: string): string | undefined {
  const name = path.replace(/^(charts\/[^/]+\/)+/, '');
  return /^(templates\/|crds\/|Chart\.yaml$|values\.yaml$)/.test(name) ? undefined : name;
}

/** Whether a file of a chart holds a spec, under any name. Its text is never shown. */
export function holdsSpecText(path: string, bytes: Buffer): boolean {
  const name = ownName(path);
  if (name === undefined) return false;
  if (NAMED_AFTER_SPEC.test(name)) return true;
  const text = readPossibleSpec(bytes);
  if (!text.includes('application.epinio.io/')) return false;
  if (NAMED_AFTER_YAML.test(name) || isYamlName(name)) return /kind["']?\s*:\s*["']?AppChart/.test(text);
  const bare = text.replace(/^[ \t]*#.*/gm, '');
  return STARTS_AS_MANIFEST.test(bare) && !/^```/m.test(text) && (mentionsSpec(text) || isSpecAsJson(text));
}

function isSpecAsJson(text: string): boolean {
  return text.trimStart().startsWith('{') && /^\s{0,4}"kind"\s*:\s*"AppChart"|^\{[^{]*"kind":\s*"AppChart"/m.test(text);
}

/** Specs under a YAML name never get this far, unless a subchart came with them. */
export function specCopiesIn({ files }: Chart): string[] {
  return [...files].flatMap(([path, bytes]) => (!isYamlName(path) && holdsSpecText(path, bytes) ? [path] : []));
}
