// A plain folder as `RepositoryFiles`, and what the work tree and a commit have in common.
import { type Dirent, lstatSync, readdirSync, readFileSync, realpathSync, type Stats, statSync } from 'node:fs';
import { dirname, isAbsolute, join, parse, sep } from 'node:path';
import { isSystemError } from '../model/problem.ts';
import type { FileKind, RepositoryFiles } from '../model/repository.ts';

/** Linux gives up after as many. */
const MAX_LINKS = 40;

export const SUBMODULE_MODE = '160000';
export const LINK_MODE = '120000';

/** An error like the one that the file system would give. */
export function fileError(code: 'ENOENT' | 'ELOOP', path: string): Error {
  return Object.assign(new Error(`${code}: cannot open '${path}'`), { code, syscall: 'open' });
}

function kindOfEntry(entry: Dirent | Stats): FileKind {
  if (entry.isFile()) return 'file';
  if (entry.isDirectory()) return 'folder';
  return entry.isSymbolicLink() ? 'link' : 'other';
}

function unlessMissing<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (thrown) {
    const { code } = thrown as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
    throw thrown;
  }
}

export const DISK: RepositoryFiles = {
  list: (folder) =>
    readdirSync(folder, { withFileTypes: true }).map((entry) => ({ name: entry.name, kind: kindOfEntry(entry) })),
  kindOf(path) {
    const stats = unlessMissing(() => lstatSync(path, { throwIfNoEntry: false }));
    return stats && kindOfEntry(stats);
  },
  realPath: (path) => unlessMissing(() => realpathSync.native(path)),
  size: (file) => statSync(file).size,
  read: (file) => readFileSync(file),
  isIgnored: () => false,
  preload() {},
  changed: () => [],
};

/** `realpath`, for links that the file system does not know as such. */
export function followLinks(
  path: string,
  kindOf: RepositoryFiles['kindOf'],
  readLink: (link: string) => string,
): string | undefined {
  const splitPath = (text: string) => text.slice(parse(text).root.length).split(sep === '/' ? '/' : /[\\/]/);
  const steps = splitPath(path);
  let real = parse(path).root;
  let links = 0;
  for (let step = steps.shift(); step !== undefined; step = steps.shift()) {
    const next = step === '..' ? dirname(real) : join(real, step);
    const kind = kindOf(next);
    if (!kind) return undefined;
    if (kind !== 'link') {
      real = next;
      continue;
    }
    if (++links > MAX_LINKS) throw fileError('ELOOP', path);
    const target = readLink(next);
    if (isAbsolute(target)) real = parse(target).root;
    steps.unshift(...splitPath(target));
  }
  return real;
}

/** What the path leads to. Undefined also for a loop of links, or a folder that may not be entered. */
export function findTarget(files: RepositoryFiles, path: string): { real: string; kind?: FileKind } | undefined {
  try {
    const real = files.realPath(path);
    return real === undefined ? undefined : { real, kind: files.kindOf(real) };
  } catch (thrown) {
    if (isSystemError(thrown)) return undefined;
    throw thrown;
  }
}

export function holdsChart(folder: string, files = DISK): boolean {
  return findTarget(files, join(folder, 'Chart.yaml')) !== undefined;
}

/** The content of the file that the path leads to. Undefined when that is no file. */
export function readIfThere(files: RepositoryFiles, path: string): Buffer | undefined {
  const target = findTarget(files, path);
  return target?.kind === 'file' ? files.read(target.real) : undefined;
}
