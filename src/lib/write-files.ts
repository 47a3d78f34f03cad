// A file is written beside its place and then renamed, so a kill or a full disk leaves the old content or the new one.
import { randomUUID } from 'node:crypto';
import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isSystemError, UserError } from '../model/problem.ts';
import { ancestors, pathExists } from './paths.ts';

export type Content = string | Buffer;

/** Names the folder in which a process prepares new files. A killed one leaves it behind. */
export const DRAFT_FOLDER = /^\.chartsync-draft-(\d+)$/;

const LOCK_WAIT_MS = 3000;

/** The system's message would name the draft, or no file at all. */
function withPathInError<T>(path: string, write: () => T): T {
  try {
    return write();
  } catch (thrown) {
    if (!isSystemError(thrown)) throw thrown;
    throw new UserError(`could not write ${path} (${thrown.message.split(', ')[0]})`, 'fix that and try again');
  }
}

/** A link stays a link, and the file behind it is replaced. */
function followLink(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : path;
}

/** Writes what is to replace `path`, with the same rights unless `mode` gives others. */
function writeDraft(draft: string, path: string, content: Content, mode?: number): void {
  const old = statSync(path, { throwIfNoEntry: false });
  // A rename would replace a read-only file too.
  if (old) accessSync(path, constants.W_OK);
  const rights = mode ?? old?.mode;
  writeFileSync(draft, content, { mode: rights, flush: old !== undefined });
  if (rights !== undefined) chmodSync(draft, rights);
}

/** Creates or replaces files, and their folders. None is touched before all the new content is on the disk. */
export function replaceFiles(files: ReadonlyMap<string, Content>, { mode }: { mode?: number } = {}): void {
  const drafts = [...files].map(([given, content]) => {
    const path = followLink(given);
    return { path, content, draft: join(dirname(path), `.${randomUUID()}.tmp`) };
  });
  try {
    for (const { path, content, draft } of drafts) {
      withPathInError(path, () => {
        mkdirSync(dirname(path), { recursive: true });
        writeDraft(draft, path, content, mode);
      });
    }
    for (const { path, draft } of drafts) withPathInError(path, () => renameSync(draft, path));
  } finally {
    for (const { draft } of drafts) if (pathExists(draft)) rmSync(draft);
  }
}

/** Creates or replaces one file, and its folders. */
export function writeAtomically(path: string, content: Content, options: { mode?: number } = {}): void {
  // A pipe or a device, such as /dev/stdout, cannot be replaced.
  const isStream = existsSync(path) && (!statSync(path).isFile() || /^\/dev\/(stdout|stderr|fd\/)/.test(path));
  if (isStream) withPathInError(path, () => writeFileSync(path, content));
  else replaceFiles(new Map([[path, content]]), options);
}

function tryLock(lock: string, mode: number | undefined): boolean {
  try {
    writeFileSync(lock, '', { flag: 'wx', mode });
    return true;
  } catch (thrown) {
    if (isSystemError(thrown) && thrown.code === 'EEXIST') return false;
    throw thrown;
  }
}

/**
 * Replaces a file that other processes may change too. They wait while `change` reads it and gives the new content.
 * As with git and kubectl, the lock is the draft `FILE.lock`, and the rename gives it up.
 */
export async function updateFile(given: string, change: () => Content): Promise<void> {
  const path = followLink(given);
  const lock = `${path}.lock`;
  const deadline = performance.now() + LOCK_WAIT_MS;
  while (!withPathInError(path, () => tryLock(lock, statSync(path, { throwIfNoEntry: false })?.mode))) {
    if (performance.now() > deadline) {
      throw new UserError(`another process is writing ${path}`, `try again, or delete ${lock} if none is running`);
    }
    await sleep(20);
  }
  try {
    const content = change();
    withPathInError(path, () => {
      writeDraft(lock, path, content);
      renameSync(lock, path);
    });
  } catch (thrown) {
    rmSync(lock, { force: true });
    throw thrown;
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (thrown) {
    return (thrown as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** Makes this process's draft folder in `parent`, which git ignores, and removes those of processes that were killed. */
function openDraftFolder(parent: string, folder: string): void {
  for (const name of readdirSync(parent)) {
    const pid = Number(DRAFT_FOLDER.exec(name)?.[1]);
    if (pid === process.pid || (pid && !isRunning(pid))) rmSync(join(parent, name), { recursive: true, force: true });
  }
  mkdirSync(folder);
  writeFileSync(join(folder, '.gitignore'), '*\n');
}

/** Creates files below `root`, all or none, and replaces nothing. A new folder appears at once with all that it holds. */
export function createFiles(root: string, files: ReadonlyMap<string, Content>): void {
  const draftFolders = new Set<string>();
  const drafts = new Map<string, string>();
  const created: string[] = [];
  try {
    for (const [file, content] of files) {
      const path = join(root, file);
      const firstNew = ancestors(path).findLast((each) => !pathExists(each));
      if (!firstNew) throw new UserError(`${file} exists, and is not overwritten`);
      const folder = join(dirname(firstNew), `.chartsync-draft-${process.pid}`);
      const draft = join(folder, 'new', basename(firstNew));
      drafts.set(firstNew, draft);
      withPathInError(file, () => {
        if (!draftFolders.has(folder)) {
          draftFolders.add(folder);
          openDraftFolder(dirname(firstNew), folder);
        }
        const drafted = join(draft, relative(firstNew, path));
        mkdirSync(dirname(drafted), { recursive: true });
        writeFileSync(drafted, content, { flag: 'wx' });
      });
    }
    for (const [path, draft] of drafts) {
      withPathInError(path, () => renameSync(draft, path));
      created.push(path);
    }
  } catch (thrown) {
    for (const path of created) rmSync(path, { recursive: true });
    throw thrown;
  } finally {
    for (const folder of draftFolders) if (pathExists(folder)) rmSync(folder, { recursive: true });
  }
}
