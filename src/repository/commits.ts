// The repository at other commits. Files are read from git's objects as they are asked for, and are the same on any machine.

import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { dirname, join, sep } from 'node:path';
import { findCommit, type GitCall, gitIn } from '../clients/git/git.ts';
import { fetchCommit, isShallow } from '../clients/git/history.ts';
import { createMemo } from '../lib/memo.ts';
import { ancestors, isInside, sourcePath } from '../lib/paths.ts';
import { problemsOf, UserError, withoutWayOut } from '../model/problem.ts';
import { failed, type Result } from '../model/reason.ts';
import type { FileKind, Repository, RepositoryFiles } from '../model/repository.ts';
import type { Runtime } from '../model/runtime.ts';
import { DISK, fileError, followLinks, LINK_MODE, SUBMODULE_MODE } from './files.ts';
import { type GitObjects, openObjects, type TreeEntry } from './objects.ts';

const TREE_MODE = '40000';
const ATTRIBUTES_FILE = '.gitattributes';

/** Switches off what a machine or a clone adds to the commit's own `.gitattributes`. */
const AS_COMMITTED: [string, string][] = [
  ['core.autocrlf', 'false'],
  ['core.eol', 'lf'],
  ['core.attributesFile', devNull],
];

/** The attributes with which a file counts with its checked-out content. */
const FILTER = ['filter'];
const ALL_CONVERSIONS = ['filter', 'eol', 'ident', 'working-tree-encoding'];

/** A file or folder of a commit. */
interface CommitEntry extends TreeEntry {
  path: string;
  /** Those of the submodule, for what lies in one. */
  objects: GitObjects;
  /** The `.gitattributes` files of the folders above it. */
  attributes: CommitEntry[];
}

interface CommitOptions {
  workTree: RepositoryFiles;
  openSubmodule(folder: string): GitObjects;
  /** Files to treat as absent. */
  omit?(file: string): boolean;
}

function rootEntry(objects: GitObjects, tree: string): CommitEntry {
  return { path: objects.folder, mode: TREE_MODE, id: tree, objects, attributes: [] };
}

function kindOfMode(mode: string): FileKind {
  if (mode === TREE_MODE || mode === SUBMODULE_MODE) return 'folder';
  return mode === LINK_MODE ? 'link' : 'file';
}

function findChild(parent: CommitEntry, name: string, entries: Map<string, TreeEntry>): CommitEntry | undefined {
  const { objects, attributes } = parent;
  const entry = entries.get(name);
  const own = entries.get(ATTRIBUTES_FILE);
  const added = own &&
    kindOfMode(own.mode) === 'file' && { ...parent, ...own, path: join(parent.path, ATTRIBUTES_FILE) };
  const path = join(parent.path, name);
  return entry && { ...entry, path, objects, attributes: added ? [...attributes, added] : attributes };
}

/**
 * Reads what lies at or below each path, with one call of git for each level of folders, and gives the files. The roots
 * may be those of several commits. A submodule is left for when it is read.
 */
function loadTrees(objects: GitObjects, wanted: { root: CommitEntry; path: string }[], what?: 'names'): CommitEntry[] {
  const files: CommitEntry[] = [];
  let level = wanted.map(({ root, path }) => ({ node: root, path }));
  while (level.length > 0) {
    for (const { node } of level) if (kindOfMode(node.mode) !== 'folder') files.push(node);
    const folders = level.filter(({ node }) => node.mode === TREE_MODE);
    const trees = objects.trees(folders.map(({ node }) => node.id));
    level = folders.flatMap(({ node, path }, index) => {
      const entries = trees[index] ?? new Map<string, TreeEntry>();
      const isAbove = path.length > node.path.length;
      const names = isAbove
        ? path.slice(join(node.path, sep).length).split(sep, 1)
        : [...entries.keys()].filter((name) => what !== 'names' || entries.get(name)?.mode === TREE_MODE);
      return names.flatMap((name) => findChild(node, name, entries) ?? []).map((child) => ({ node: child, path }));
    });
  }
  return files;
}

/** Git reads attributes only from a work tree or an index, so this gives it one that holds nothing else. */
function gitWithAttributes(
  { objects }: CommitEntry,
  attributes: CommitEntry[],
  args: string[],
  input?: string,
): Buffer {
  const gitDir = objects.git(['rev-parse', '--absolute-git-dir']).toString().trimEnd();
  const folder = mkdtempSync(join(tmpdir(), 'chartsync-attributes-'));
  try {
    for (const { path, id } of attributes) {
      const copy = join(folder, sourcePath(objects.folder, path));
      mkdirSync(dirname(copy), { recursive: true });
      writeFileSync(copy, objects.blob(id));
    }
    const env = { GIT_DIR: gitDir, GIT_WORK_TREE: folder, GIT_INDEX_FILE: join(folder, 'no-index') };
    return objects.git(args, { env, input, config: AS_COMMITTED, cwd: folder });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Reads files, and has git check out those that have one of the attributes. */
function createContentReader(names: string[]) {
  const isConverted = new Map<string, boolean>();
  const convertOnce = createMemo<Buffer>();
  const gitPath = (node: CommitEntry) => sourcePath(node.objects.folder, node.path);
  const mayConvert = ({ objects, id }: CommitEntry) => names.some((name) => objects.blob(id).includes(name));

  /** The nodes are of one repository. */
  function preload(nodes: CommitEntry[]): void {
    const unknown = nodes.filter(({ path, attributes }) => !isConverted.has(path) && attributes.some(mayConvert));
    if (!unknown[0]) return;
    const attributes = new Map(unknown.flatMap((node) => node.attributes).map((one) => [one.path, one]));
    const input = unknown.map((node) => `${gitPath(node)}\0`).join('');
    const answer = gitWithAttributes(
      unknown[0],
      [...attributes.values()],
      ['check-attr', '-z', '--stdin', ...names],
      input,
    );
    const values = answer.toString().split('\0');
    for (const [index, { path }] of unknown.entries()) {
      // Each answer is a path, an attribute and its value.
      const own = names.map((_, offset) => values[(index * names.length + offset) * 3 + 2] ?? '');
      isConverted.set(
        path,
        own.some((value) => !['unspecified', 'unset', 'lf'].includes(value)),
      );
    }
  }

  function converted(node: CommitEntry): Buffer | undefined {
    preload([node]);
    if (!isConverted.get(node.path)) return undefined;
    const args = ['cat-file', '--filters', `--path=${gitPath(node)}`, node.id];
    return convertOnce([node.path], () => gitWithAttributes(node, node.attributes, args));
  }

  return {
    preload,
    size: (node: CommitEntry) => converted(node)?.length ?? node.objects.size(node.id),
    read: (node: CommitEntry) => converted(node) ?? node.objects.blob(node.id),
  };
}

function openCommitFiles(root: CommitEntry, { workTree, openSubmodule, omit }: CommitOptions): RepositoryFiles {
  const nodes = new Map<string, CommitEntry | undefined>([[root.path, root]]);
  const isOmitted = (path: string, { mode }: TreeEntry) => kindOfMode(mode) !== 'folder' && omit?.(path);
  const isInCommit = (path: string) => path === root.path || path.startsWith(join(root.path, sep));

  /** A submodule that is not checked out is an empty folder, as it is in the work tree. */
  function enter(node: CommitEntry): CommitEntry | undefined {
    if (node.mode !== SUBMODULE_MODE) return node.mode === TREE_MODE ? node : undefined;
    if (!existsSync(join(node.path, '.git'))) return undefined;
    const objects = openSubmodule(node.path);
    const [tree] = objects.rootTrees([node.id]);
    if (tree) return rootEntry(objects, tree);
    const name = sourcePath(root.path, node.path);
    throw new UserError(`the submodule ${name} lacks the commit ${node.id}`, 'fetch its history first');
  }

  function readEntries(folder: CommitEntry | undefined): Map<string, TreeEntry> {
    return folder?.objects.trees([folder.id])[0] ?? new Map();
  }

  function find(path: string): CommitEntry | undefined {
    if (nodes.has(path) || !isInCommit(path)) return nodes.get(path);
    const above = find(dirname(path));
    const parent = above && enter(above);
    const node = parent && findChild(parent, path.slice(join(parent.path, sep).length), readEntries(parent));
    nodes.set(path, node && !isOmitted(path, node) ? node : undefined);
    return nodes.get(path);
  }

  function get(path: string): CommitEntry {
    const node = find(path);
    if (!node) throw fileError('ENOENT', path);
    return node;
  }

  /** Outside the checkout, the disk tells where a link leads. Nothing there can be read. */
  function kindOf(path: string): FileKind | undefined {
    if (!isInCommit(path)) return DISK.kindOf(path) && (isInside(path, root.path) ? 'folder' : 'other');
    const node = find(path);
    return node && kindOfMode(node.mode);
  }

  function list(folder: string) {
    // --root may lie above the checkout.
    const below = ancestors(root.path).find((path) => dirname(path) === folder && path !== folder);
    if (below) return [{ name: sourcePath(folder, below), kind: 'folder' as const }];
    return [...readEntries(enter(get(folder)))]
      .filter(([name, entry]) => !omit || !isOmitted(join(folder, name), entry))
      .map(([name, { mode }]) => ({ name, kind: kindOfMode(mode) }));
  }

  function withContent(attributes: string[]): RepositoryFiles {
    const content = createContentReader(attributes);
    const readLink = (link: string) => get(link).objects.blob(get(link).id).toString();
    return {
      list,
      kindOf,
      realPath: (path) => followLinks(path, kindOf, readLink),
      size: (file) => content.size(get(file)),
      read: (file) => content.read(get(file)),
      isIgnored: () => false,
      preload(paths, what) {
        const wanted = paths.filter(isInCommit).map((path) => ({ root, path }));
        const files = loadTrees(root.objects, wanted, what);
        if (what === 'names') return;
        const present = files.filter((file) => !isOmitted(file.path, file));
        root.objects.preload(present.flatMap((file) => [file, ...file.attributes]).map(({ id }) => id));
        content.preload(present);
      },
      changed: () => [],
      workTree,
    };
  }

  return { ...withContent(FILTER), checkedOut: { ...withContent(ALL_CONVERSIONS), workTree: undefined } };
}

type OpenedCommit = Result<Repository, 'commit-missing' | 'commit-unreadable'>;

/** The repository at other commits, each by its full id. */
export interface Commits {
  /** The whole repository at that commit, without environments. Its files are read as they are asked for. */
  open(commit: string): Promise<OpenedCommit>;
  /** The same for a commit that the checkout holds, without the files that `omit` names. Throws when it cannot. */
  openPart(commit: string, omit?: (file: string) => boolean): Repository;
  /** Only for speed: reads files and folders of many commits together. Paths start at the root. */
  preload(wanted: readonly { commit: string; path: string }[]): void;
}

interface FetchOptions {
  /** The login and the time limit. */
  call(): GitCall;
  /** Whether a commit that the checkout lacks is fetched into it. Otherwise the failure says how to do that. */
  commits?: boolean;
  /** Whether a partial clone fetches the files that it lacks. */
  files?: boolean;
}

const IF_LOST = 'if a squash merge or a force-push has dropped it, promote again';

export function openCommits(runtime: Runtime, repository: Repository, fetching: FetchOptions): Commits {
  const { root, name, isGit, gitFolder, files: workTree } = repository;
  const git = gitIn(runtime, gitFolder ?? root);
  const openOnce = createMemo<Promise<OpenedCommit>>();
  const objectsOnce = createMemo<GitObjects>();
  // Two fetches at once would fight over the lock on .git/shallow.
  let lastOpened: Promise<unknown> = Promise.resolve();

  function objectsIn(folder: string | undefined): GitObjects {
    if (!folder) throw new UserError('this folder is not in a git checkout');
    return objectsOnce([folder], () => openObjects(runtime, folder, fetching.files ? fetching.call : undefined));
  }

  function repositoryAt(commit: string, omit?: (file: string) => boolean): Repository {
    const objects = objectsIn(gitFolder);
    const [tree] = objects.rootTrees([commit]);
    if (!tree) throw new UserError(`this checkout does not have the commit ${commit}`);
    const files = openCommitFiles(rootEntry(objects, tree), { workTree, openSubmodule: objectsIn, omit });
    return { root, boundary: root, directory: root, scope: '.', name, isGit, gitFolder, files };
  }

  function describeCause(thrown: unknown): string {
    runtime.stopping.throwIfAborted();
    return withoutWayOut(problemsOf(thrown, 'git')[0]?.message ?? '');
  }

  function isHeld(commit: string): boolean {
    const objects = objectsIn(gitFolder);
    try {
      return objects.rootTrees([commit])[0] !== undefined;
    } catch (thrown) {
      // A partial clone fails on a commit that it has only been promised.
      if (thrown instanceof UserError) return false;
      throw thrown;
    }
  }

  async function fetchIfMissing(commit: string): Promise<OpenedCommit | undefined> {
    if (isHeld(commit) || (await findCommit(git, commit))) return undefined;
    if (fetching.commits) {
      runtime.log.info(`Fetching the commit ${commit}`);
      return fetchCommit(git, commit, fetching.call()).then(
        () => undefined,
        (thrown) =>
          failed('commit-missing', `the commit ${commit} cannot be fetched: ${describeCause(thrown)}`, IF_LOST),
      );
    }
    const shallow = await isShallow(git);
    return failed(
      'commit-missing',
      `this ${shallow ? 'shallow clone' : 'checkout'} does not have the commit ${commit}`,
      `run "git fetch ${shallow ? '--depth=1 ' : ''}origin ${commit}", or, ${IF_LOST}`,
    );
  }

  async function open(commit: string): Promise<OpenedCommit> {
    try {
      return (await fetchIfMissing(commit)) ?? { value: repositoryAt(commit) };
    } catch (thrown) {
      const fact = `the commit ${commit} cannot be read: ${describeCause(thrown)}`;
      return failed('commit-unreadable', fact, 'run chartsync in a git checkout, with git on PATH');
    }
  }

  return {
    open: (commit) =>
      openOnce([commit], () => {
        const opened = lastOpened.then(() => open(commit));
        lastOpened = opened;
        return opened;
      }),
    openPart: repositoryAt,
    preload(wanted) {
      try {
        const objects = objectsIn(gitFolder);
        const trees = objects.rootTrees(wanted.map(({ commit }) => commit));
        const held = wanted.flatMap(({ path }, index) => {
          const tree = trees[index];
          return tree ? [{ root: rootEntry(objects, tree), path: join(root, path) }] : [];
        });
        objects.preload(loadTrees(objects, held).flatMap((file) => [file, ...file.attributes].map(({ id }) => id)));
      } catch (thrown) {
        // The read that needs the file fails again, and says what it was for.
        if (!(thrown instanceof UserError)) throw thrown;
      }
    },
  };
}
