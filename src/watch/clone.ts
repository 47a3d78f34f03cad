import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import { gitIn } from '../git/git.ts';
import { UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';
import { ownerOf } from '../scan/origin.ts';
import type { GitRemote } from './remote.ts';

/** Starting afresh now and then keeps the objects of old commits from filling the disk. */
const COMMITS_PER_CLONE = 50;

export interface Clone {
  folder: string;
  /** Brings the work tree to what the ref names now, and gives that commit. */
  update(): Promise<string>;
  /** Throws when the ref has moved on since `update`. */
  assertCurrent(): Promise<void>;
  remove(): void;
}

/** A shallow clone in a temporary folder. It follows the ref wherever it goes, so a force-push is nothing special. */
export function openClone(runtime: Runtime, remote: GitRemote, ref: string, timeoutMs: number): Clone {
  const parent = mkdtempSync(join(tmpdir(), 'chartsync-watch-'));
  // A chart that fills the repository is named after this folder.
  const folder = join(parent, posix.basename(ownerOf(remote.url)).replace(/^\.*$/, 'repository'));
  const git = gitIn(runtime, folder);
  const ask = (...args: string[]) => git(args, { config: remote.config, timeoutMs });
  let held: { tip: string; commit: string } | undefined;
  let commits = 0;

  async function remoteTip(): Promise<{ id: string; name: string }> {
    const names = [ref, `refs/heads/${ref}`, `refs/tags/${ref}`];
    const listed = (await ask('ls-remote', '--', remote.url, ...names)).split('\n').map((line) => line.split('\t'));
    const [id, name] = names.flatMap((wanted) => listed.filter((entry) => entry[1] === wanted))[0] ?? [];
    if (!id || !name) throw new UserError(`${remote.url} has no branch or tag ${ref}; check --ref`);
    return { id, name };
  }

  async function startAfresh(): Promise<void> {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
    await git(['init', '--quiet']);
    await git(['remote', 'add', '--', 'origin', remote.url]);
    commits = 0;
  }

  return {
    folder,
    async update() {
      mkdirSync(folder, { recursive: true });
      const tip = await remoteTip();
      if (held?.tip === tip.id) return held.commit;
      // After a failure below, the next update trusts nothing of the folder.
      const isSound = held !== undefined && commits < COMMITS_PER_CLONE;
      held = undefined;
      if (!isSound) await startAfresh();
      await ask('fetch', '--progress', '--no-auto-gc', '--no-tags', '--depth=1', '--', 'origin', tip.name);
      await git(['checkout', '--quiet', '--force', '--detach', 'FETCH_HEAD'], { config: [['core.autocrlf', 'false']] });
      await git(['clean', '-ffdxq']);
      const [fetched = '', commit = ''] = (await git(['rev-parse', 'FETCH_HEAD', 'HEAD'])).split('\n');
      commits++;
      held = { tip: fetched, commit };
      return commit;
    },
    async assertCurrent() {
      if ((await remoteTip()).id !== held?.tip)
        throw new UserError(`${ref} has moved on; the next cycle applies the newer commit`);
    },
    remove: () => rmSync(parent, { recursive: true, force: true }),
  };
}
