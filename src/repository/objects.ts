// Reads git's objects in batches. They are kept by id, so what many commits share is read once.

import { type BlockingGit, blockingGitIn, type GitCall, records } from '../clients/git/git.ts';
import { BoundedCache } from '../lib/memo.ts';
import { MIB } from '../model/bytes.ts';
import { UserError } from '../model/problem.ts';
import type { Runtime } from '../model/runtime.ts';

const CACHE_BYTES = 32 * MIB;

export interface TreeEntry {
  mode: string;
  id: string;
}

export interface GitObjects {
  folder: string;
  git: BlockingGit;
  /** The id of each commit's tree. Undefined for one that the repository lacks. */
  rootTrees(commits: readonly string[]): (string | undefined)[];
  trees(ids: readonly string[]): Map<string, TreeEntry>[];
  size(id: string): number;
  blob(id: string): Buffer;
  /** Reads the blobs' sizes, and as many of the blobs as are kept. */
  preload(ids: readonly string[]): void;
}

function parseTree(bytes: Buffer, idBytes: number): Map<string, TreeEntry> {
  const entries = new Map<string, TreeEntry>();
  for (let at = 0; at < bytes.length; ) {
    const space = bytes.indexOf(' ', at);
    const end = bytes.indexOf(0, space);
    const name = bytes.toString('utf8', space + 1, end);
    const entry = { mode: bytes.toString('latin1', at, space), id: bytes.toString('hex', end + 1, end + 1 + idBytes) };
    // Git refuses to check these out.
    if (!/^(\.{0,2}|\.git)$|\//i.test(name)) entries.set(name, entry);
    at = end + 1 + idBytes;
  }
  return entries;
}

/** With `fetching`, a partial clone fetches what it lacks. That gives the login and the time limit. */
export function openObjects(runtime: Runtime, folder: string, fetching?: () => GitCall): GitObjects {
  const git = blockingGitIn(runtime, folder);
  const roots = new Map<string, string>();
  const trees = new Map<string, Map<string, TreeEntry>>();
  const sizes = new Map<string, number>();
  const blobs = new BoundedCache<Buffer>(CACHE_BYTES);

  /** By id, the object's size, and with `--batch` its content. Those that are missing are left out. */
  function catFile(how: '--batch' | '--batch-check', ids: readonly string[]) {
    const found = new Map<string, { size: number; bytes: Buffer }>();
    if (ids.length === 0) return found;
    // Git would fetch each missing object by itself, and with no login.
    const output = git(['cat-file', how, '--buffer'], {
      input: `${ids.join('\n')}\n`,
      env: { GIT_NO_LAZY_FETCH: '1' },
    });
    let at = 0;
    for (const id of ids) {
      const start = output.indexOf('\n', at) + 1;
      const size = Number(output.toString('latin1', at, start).split(' ')[2]);
      at = start;
      if (Number.isNaN(size)) continue;
      if (how === '--batch') at += size + 1;
      // A copy, so that one object does not keep the whole batch in memory.
      found.set(id, { size, bytes: Buffer.from(output.subarray(start, at - 1)) });
    }
    return found;
  }

  /** False when there is no remote to ask. */
  function fetchMissing(ids: readonly string[]): boolean {
    const settings = records(git(['config', '--list', '-z']));
    const remote = settings.map((one) => /^remote\.(.+)\.promisor\ntrue$/.exec(one)?.[1]).find(Boolean);
    if (!fetching || !remote) return false;
    const { config = [], timeoutMs } = fetching();
    const hasLogin = settings.some((one) => /^[^\n]*\.extraheader\n/.test(one));
    const flags = ['--no-tags', '--no-write-fetch-head', '--no-auto-gc', '--no-recurse-submodules', '--stdin'];
    git(['fetch', ...flags, '--filter=blob:none', '--', remote], {
      input: `${ids.join('\n')}\n`,
      config: [['fetch.negotiationAlgorithm', 'noop'], ...(hasLogin ? [] : config)],
      timeoutMs,
    });
    return true;
  }

  function readAll(how: '--batch' | '--batch-check', wanted: readonly string[]) {
    const ids = [...new Set(wanted)];
    const read = () => {
      const found = catFile(how, ids);
      const missing = ids.find((id) => !found.has(id));
      if (missing) throw new UserError(`this clone lacks the git object ${missing}`, 'fetch it, or clone again');
      return found;
    };
    try {
      return read();
    } catch (thrown) {
      if (!(thrown instanceof UserError) || !fetchMissing(ids)) throw thrown;
      return read();
    }
  }

  function loadSizes(ids: readonly string[]): void {
    const unknown = ids.filter((id) => !sizes.has(id));
    for (const [id, { size }] of readAll('--batch-check', unknown)) sizes.set(id, size);
  }

  function loadBlobs(ids: readonly string[]): void {
    for (const [id, { size, bytes }] of readAll('--batch', ids)) blobs.set(id, bytes, size);
  }

  return {
    folder,
    git,
    rootTrees(commits) {
      const unknown = [...new Set(commits)].filter((commit) => !roots.has(commit));
      for (const [commit, { bytes }] of catFile('--batch', unknown)) {
        const tree = /^tree (\w+)\n/.exec(bytes.toString())?.[1];
        if (tree) roots.set(commit, tree);
      }
      return commits.map((commit) => roots.get(commit));
    },
    trees(ids) {
      const unknown = ids.filter((id) => !trees.has(id));
      for (const [id, { bytes }] of readAll('--batch', unknown)) trees.set(id, parseTree(bytes, id.length / 2));
      return ids.map((id) => trees.get(id) ?? new Map());
    },
    size(id) {
      loadSizes([id]);
      return sizes.get(id) ?? 0;
    },
    blob(id) {
      if (!blobs.get(id)) loadBlobs([id]);
      return blobs.get(id) ?? Buffer.alloc(0);
    },
    preload(ids) {
      loadSizes(ids);
      let room = CACHE_BYTES / 2;
      const fitting = [...new Set(ids)].filter((id) => {
        const size = sizes.get(id) ?? 0;
        if (size > room || blobs.get(id)) return false;
        room -= size;
        return true;
      });
      loadBlobs(fitting);
    },
  };
}
