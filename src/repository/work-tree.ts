// The work tree as git sees it: without what it ignores, and with line ends and links as it would commit them.
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { existsSync, readlinkSync } from 'node:fs';
import { join, posix, sep } from 'node:path';
import { type BlockingGit, blockingGitIn, records } from '../clients/git/git.ts';
import { lazy } from '../lib/memo.ts';
import { isInside } from '../lib/paths.ts';
import { UserError } from '../model/problem.ts';
import type { FileKind, RepositoryFiles } from '../model/repository.ts';
import type { Runtime } from '../model/runtime.ts';
import { DISK, followLinks, LINK_MODE, SUBMODULE_MODE } from './files.ts';

interface TrackedFile {
  mode: string;
  id: string;
  /** A sparse checkout leaves it out. */
  isSkipped: boolean;
}

/** What git says about one checkout. Paths are git's: from the checkout's folder, with forward slashes. */
interface CheckoutState {
  folder: string;
  git: BlockingGit;
  tracked: Map<string, TrackedFile>;
  /** Modified, staged, deleted or untracked. */
  changed: Set<string>;
  /** Files, and folders with all that they hold. */
  ignored: Set<string>;
  /** The last step of each tracked link's path. */
  linkNames: Set<string>;
  isFiltered(path: string): boolean;
  submodules: Map<string, () => CheckoutState>;
}

/** What the commit has and the work tree lacks, by absolute path. What is declared there is unknown, not gone. */
export interface NotCheckedOut {
  files: Set<string>;
  submodules: string[];
}

export interface WorkTree extends RepositoryFiles {
  notCheckedOut(): NotCheckedOut;
}

function readStatus(git: BlockingGit): string[] {
  const flags = ['--no-renames', '--untracked-files=all', '--ignored=matching', '--ignore-submodules=dirty'];
  const ask = (config?: [string, string][]) => records(git(['status', '--porcelain', '-z', ...flags], { config }));
  try {
    return ask();
  } catch (thrown) {
    // A container may lack the program of a filter, such as git-lfs. Without filters, their files only count as changed.
    const keys = records(git(['config', '--list', '--name-only', '-z'])).filter((key) => key.startsWith('filter.'));
    if (keys.length === 0) throw thrown;
    return ask(keys.map((key) => [key, '']));
  }
}

function readCheckout(runtime: Runtime, folder: string): CheckoutState {
  const git = blockingGitIn(runtime, folder);
  const tracked = new Map<string, TrackedFile>();
  const linkNames = new Set<string>();
  const submodules: CheckoutState['submodules'] = new Map();
  for (const record of records(git(['ls-files', '-t', '--stage', '-z']))) {
    // "TAG MODE ID STAGE", a tab, and the path
    const tab = record.indexOf('\t');
    const mode = record.slice(2, 8);
    const path = record.slice(tab + 1);
    tracked.set(path, { mode, id: record.slice(9, tab - 2), isSkipped: record[0] === 'S' });
    if (mode === LINK_MODE) linkNames.add(posix.basename(path));
    if (mode === SUBMODULE_MODE && existsSync(join(folder, path, '.git'))) {
      submodules.set(
        path,
        lazy(() => readCheckout(runtime, join(folder, path))),
      );
    }
  }

  const changed = new Set<string>();
  const ignored = new Set<string>();
  for (const record of readStatus(git)) {
    const path = record.slice('XY '.length);
    // The only untracked folders that git names are other checkouts.
    if (record.startsWith('!!') || path.endsWith('/')) ignored.add(path.replace(/\/$/, ''));
    else changed.add(path);
  }

  function findFiltered(paths: Iterable<string>): Set<string | undefined> {
    const input = [...paths].map((path) => `${path}\0`).join('');
    const answer = git(['check-attr', '-z', '--stdin', 'filter'], { input }).toString();
    const all = [...answer.matchAll(/([^\0]*)\0filter\0([^\0]*)\0/g)];
    return new Set(all.flatMap(([, path, value]) => (value === 'unspecified' || value === 'unset' ? [] : [path])));
  }
  // Usually only the few changed files are asked about.
  const [amongChanged, amongTracked] = [lazy(() => findFiltered(changed)), lazy(() => findFiltered(tracked.keys()))];
  const isFiltered = (path: string) => (changed.has(path) ? amongChanged() : amongTracked()).has(path);
  return { folder, git, tracked, changed, ignored, submodules, linkNames, isFiltered };
}

/** Whether git stores these bytes under that id. */
function hasId(bytes: Buffer, id: string): boolean {
  const hash = createHash(id.length === 64 ? 'sha256' : 'sha1');
  return hash.update(`blob ${bytes.length}\0`).update(bytes).digest('hex') === id;
}

/** The id that `git add` would give the file. Unlike `hash-object`, a diff keeps the CRLF that was committed before. */
function askId({ git, tracked, changed }: CheckoutState, path: string, bytes: Buffer): string {
  if (tracked.has(path) && changed.has(path)) {
    const flags = ['--patch', '--unified=0', '--full-index', '--no-ext-diff', '--no-textconv'];
    const diff = git(['diff-files', ...flags, '--', `:(literal)${path}`]).toString();
    const id = /^index \w+\.\.(\w+)/m.exec(diff)?.[1];
    if (id) return id;
  }
  return git(['hash-object', '--stdin', `--path=${path}`], { input: bytes })
    .toString()
    .trim();
}

/** The bytes that git would commit for a file that is not stored as it is on the disk. Git's id decides. */
function asCommitted(checkout: CheckoutState, path: string, bytes: Buffer): Buffer {
  const hasCrlf = bytes.includes('\r\n');
  // Neither line ends, nor `ident`, nor `working-tree-encoding` can apply.
  if (!hasCrlf && !bytes.includes('$Id') && !bytes.includes(0) && isUtf8(bytes)) return bytes;
  const withLf = hasCrlf ? Buffer.from(bytes.toString('latin1').replaceAll('\r\n', '\n'), 'latin1') : bytes;
  const stored = checkout.tracked.get(path)?.id;
  if (stored && !checkout.changed.has(path) && hasId(withLf, stored)) return withLf;
  const id = askId(checkout, path, bytes);
  if (id === stored) return checkout.git(['cat-file', 'blob', id]);
  return hasId(withLf, id) ? withLf : bytes;
}

/** Only git can tell which files it ignores, so the disk never stands in for it. */
function readTopCheckout(runtime: Runtime, folder: string): CheckoutState {
  try {
    return readCheckout(runtime, folder);
  } catch (thrown) {
    if (!(thrown instanceof UserError)) throw thrown;
    const wayOut = 'fix that, or run on a copy of the files that has no .git';
    throw new UserError(`this folder is in a git checkout that cannot be read: ${thrown.message}`, wayOut);
  }
}

/** `directory` is read even if git ignores it, since the user has named it. */
export function openWorkTree(runtime: Runtime, gitFolder: string, directory: string): WorkTree {
  const top = readTopCheckout(runtime, gitFolder);
  for (const path of top.ignored) if (isInside(join(gitFolder, path), directory)) top.ignored.delete(path);
  const prefix = join(gitFolder, sep);
  const changedAndRead = new Set<string>();
  const visitedCheckouts = new Set<CheckoutState>();

  /** The innermost checkout that holds the path. */
  function locate(absolute: string): { checkout: CheckoutState; path: string; isIgnored: boolean } | undefined {
    if (!absolute.startsWith(prefix)) return undefined;
    let checkout = top;
    let path = '';
    let isIgnored = false;
    for (const step of absolute.slice(prefix.length).split(sep)) {
      const submodule: CheckoutState | undefined = checkout.submodules.get(path)?.();
      checkout = submodule ?? checkout;
      path = submodule || !path ? step : `${path}/${step}`;
      isIgnored ||= checkout.ignored.has(path);
    }
    visitedCheckouts.add(checkout);
    return { checkout, path, isIgnored };
  }

  /** Where links are not supported, git checks one out as a file that holds its target. */
  function kindForGit(absolute: string, kind: FileKind): FileKind {
    const place = kind === 'file' ? locate(absolute) : undefined;
    if (!place || place.checkout.tracked.get(place.path)?.mode !== LINK_MODE) return kind;
    if (!place.checkout.changed.has(place.path)) return 'link';
    const setting = place.checkout.git(['config', '--type=bool', '--default=true', '--get', 'core.symlinks']);
    return setting.toString().trim() === 'false' ? 'link' : 'file';
  }

  function kindOf(path: string): FileKind | undefined {
    const kind = DISK.kindOf(path);
    return kind && kindForGit(path, kind);
  }

  function readLink(link: string): string {
    const place = locate(link);
    if (place?.checkout.changed.has(place.path)) changedAndRead.add(link);
    return DISK.kindOf(link) === 'link' ? readlinkSync(link) : DISK.read(link).toString();
  }

  function read(file: string): Buffer {
    const onDisk = DISK.read(file);
    const place = locate(file);
    if (!place) {
      changedAndRead.add(file);
      return onDisk;
    }
    const { checkout, path } = place;
    const stored = checkout.tracked.get(path)?.id;
    if (!stored || checkout.changed.has(path)) changedAndRead.add(file);
    if ((stored && hasId(onDisk, stored)) || checkout.isFiltered(path)) return onDisk;
    const bytes = asCommitted(checkout, path, onDisk);
    // `git status` passes over a file that is marked assume-unchanged or skip-worktree.
    if (stored && !hasId(bytes, stored)) changedAndRead.add(file);
    return bytes;
  }

  return {
    list(folder) {
      const linkNames = locate(join(folder, 'any file'))?.checkout.linkNames;
      return DISK.list(folder).map((entry) =>
        linkNames?.has(entry.name) ? { ...entry, kind: kindForGit(join(folder, entry.name), entry.kind) } : entry,
      );
    },
    kindOf,
    realPath: (path) => followLinks(path, kindOf, readLink),
    size: DISK.size,
    read,
    isIgnored: (path) => locate(path)?.isIgnored ?? false,
    preload() {},
    changed() {
      const all = [...visitedCheckouts].flatMap(({ folder, changed }) => [...changed].map((one) => join(folder, one)));
      // A folder among them is a submodule at another commit.
      const unread = all.filter((path) => (DISK.kindOf(path) ?? 'folder') === 'folder');
      return [...new Set([...changedAndRead, ...unread])].sort();
    },
    checkedOut: DISK,
    notCheckedOut: lazy(() => {
      const absent: NotCheckedOut = { files: new Set(), submodules: [] };
      for (const [name, { mode, isSkipped }] of top.tracked) {
        if (mode === SUBMODULE_MODE && !top.submodules.has(name)) absent.submodules.push(join(gitFolder, name));
        else if (isSkipped && !existsSync(join(gitFolder, name))) absent.files.add(join(gitFolder, name));
      }
      return absent;
    }),
  };
}
