// A chart to and from a gzipped tar. The tar library is loaded on first use, since most plans need no archive.
import { posix } from 'node:path';
import { promisify } from 'node:util';
import { createGunzip, gzip, gzipSync } from 'node:zlib';
import type { ReadEntry } from 'tar/read-entry';
import { MIB } from '../model/bytes.ts';
import type { Chart } from '../model/chart.ts';
import { error, messageOf, ProblemError, UserError, withWayOut } from '../model/problem.ts';
import {
  type Files,
  isLfsPointer,
  isNeverPackaged,
  pathFault,
  splitFiles,
  withoutBom,
  withSubcharts,
} from './content.ts';
import { assertDepth, Budget, FILE_TOO_LARGE, LimitError, MAX_FILE_BYTES } from './limits.ts';
import { loadMetadata } from './metadata.ts';

const BLOCK = 512;
const CHUNK_BYTES = 64 * 1024;
/** What headers and padding may add to each entry, and to the archive. */
const ENTRY_OVERHEAD = 8 * BLOCK;
const ARCHIVE_OVERHEAD = MIB;
const GZIP_SYSTEM = { offset: 9, unknown: 255 };

export async function writeTarball(files: readonly [string, Buffer][]): Promise<Buffer> {
  const [{ Header }, { Pax }] = await Promise.all([import('tar/header'), import('tar/pax')]);
  const entries = files.flatMap(([path, bytes]) => {
    const block = Buffer.alloc(BLOCK);
    const header = new Header({
      path,
      type: 'File',
      size: bytes.length,
      mode: 0o644,
      uid: 0,
      gid: 0,
      mtime: new Date(0),
    });
    const longPath = header.encode(block) ? [new Pax({ path }).encode()] : [];
    return [...longPath, block, bytes, Buffer.alloc(-bytes.length & (BLOCK - 1))];
  });
  const tar = Buffer.concat([...entries, Buffer.alloc(2 * BLOCK)]);
  // For a small chart, the trip to another thread costs more than the work.
  const archive = tar.length < CHUNK_BYTES ? gzipSync(tar) : await promisify(gzip)(tar, { chunkSize: CHUNK_BYTES });
  archive[GZIP_SYSTEM.offset] = GZIP_SYSTEM.unknown;
  return archive;
}

function isGzip(bytes: Buffer): boolean {
  return bytes[0] === 0x1f && bytes[1] === 0x8b;
}

/** The path below the archive's top folder, whatever that is called. Archives made on Windows may have backslashes. */
function pathInChart(entry: ReadEntry): string {
  const [top, ...rest] = entry.path.split(/[/\\]/);
  const path = posix.normalize(rest.join('/'));
  const fault = top === '' || top === '..' ? 'is not a path inside the chart' : pathFault(path);
  const refuse = (reason: string) => new UserError(`the archive's entry "${entry.path.slice(0, 200)}" ${reason}`);
  if (fault) throw refuse(fault);
  if (!['File', 'OldFile', 'ContiguousFile'].includes(entry.type)) throw refuse(`is a ${entry.type}, not a plain file`);
  if (entry.size > MAX_FILE_BYTES) throw refuse(FILE_TOO_LARGE);
  return path;
}

/** Stops inflating at the first header that goes past a limit. */
export async function readTarball(archive: Buffer, budget: Budget): Promise<Map<string, Buffer>> {
  if (!isGzip(archive)) {
    const isPointer = isLfsPointer(archive);
    throw new UserError(
      isPointer ? withWayOut('the archive is a Git LFS pointer', 'run git lfs pull') : 'the archive is not gzip',
    );
  }
  const { Parser } = await import('tar/parse');
  const files = new Map<string, Buffer>();
  let allowance = ARCHIVE_OVERHEAD;
  let inflated = 0;
  let ended = false;

  function take(entry: ReadEntry): void {
    allowance += ENTRY_OVERHEAD;
    if (ended || entry.type === 'Directory') {
      budget.spendFolder();
      entry.resume();
      return;
    }
    const path = pathInChart(entry);
    budget.spend(1, entry.size);
    allowance += entry.size;
    const bytes = Buffer.allocUnsafe(entry.size);
    let filled = 0;
    entry.on('data', (chunk) => {
      filled += chunk.copy(bytes, filled);
    });
    entry.on('end', () => files.set(path, withoutBom(bytes.subarray(0, filled))));
  }

  const parser = new Parser({ strict: true, brotli: false, zstd: false });
  parser.on('entry', take).on('ignoredEntry', (entry: ReadEntry) => {
    throw new UserError(`the archive has an entry of a kind that charts do not have (${entry.type})`);
  });
  parser.on('eof', () => {
    ended = true;
  });
  try {
    for await (const chunk of createGunzip({ chunkSize: CHUNK_BYTES }).end(archive)) {
      // The parser would inflate a second layer by itself, with no limit.
      if (inflated === 0 && isGzip(chunk)) throw new UserError('the archive is compressed twice');
      inflated += chunk.length;
      if (!ended) parser.write(chunk);
      if (inflated > allowance) throw new LimitError('the archive inflates to much more than the files that it lists');
    }
    parser.end();
  } catch (thrown) {
    throw thrown instanceof UserError ? thrown : new UserError(`the archive is damaged (${messageOf(thrown)})`);
  }
  return files;
}

/** The same files give the same bytes: there are no times, owners or modes in it. */
export function packChart({ metadata, files }: Chart): Promise<Buffer> {
  // Chart.yaml comes first, as in Helm's archives, for readers that stop there.
  const rank = (path: string) => (path === 'Chart.yaml' ? '' : path);
  const sorted = [...files].sort(([a], [b]) => (rank(a) < rank(b) ? -1 : 1));
  return writeTarball(sorted.map(([path, bytes]) => [`${metadata.name}/${path}`, bytes]));
}

export function strayFile(file: string) {
  const message = withWayOut(
    'Helm allows only chart folders and .tgz archives in charts/',
    'move it, or list it in .helmignore',
  );
  return error('subchart', message, { file });
}

interface Nesting {
  /** Places the chart in messages. */
  prefix: string;
  budget: Budget;
  depth: number;
}

/** Takes files as Helm would load them, with no dependency resolved, and unpacks the archives among the subcharts. */
export async function assembleChart(files: Files, { prefix, budget, depth }: Nesting): Promise<Chart> {
  assertDepth(depth);
  const { own, folders, archives } = splitFiles(new Map([...files].filter(([path]) => !isNeverPackaged(path))));
  const metadata = loadMetadata(own, prefix);
  for (const [name, archive] of archives) {
    const file = `${prefix}charts/${name}`;
    if (!name.endsWith('.tgz')) throw new ProblemError(strayFile(file));
    const unpacked = await readTarball(archive, budget).catch((thrown) => {
      const isPlain = thrown instanceof UserError && !(thrown instanceof LimitError);
      throw isPlain ? new ProblemError(error('subchart', thrown.message, { file })) : thrown;
    });
    folders.set(name, unpacked);
  }
  const subcharts: Chart[] = [];
  for (const [name, inside] of folders) {
    subcharts.push(await assembleChart(inside, { prefix: `${prefix}charts/${name}/`, budget, depth: depth + 1 }));
  }
  return { metadata, files: withSubcharts(own, subcharts) };
}

export async function unpackChart(archive: Buffer): Promise<Chart> {
  const budget = new Budget();
  try {
    return await assembleChart(await readTarball(archive, budget), { prefix: '', budget, depth: 0 });
  } catch (thrown) {
    // Places inside an archive are not places in the repository.
    throw thrown instanceof ProblemError ? new UserError(`in the archive, ${thrown.message}`) : thrown;
  }
}
