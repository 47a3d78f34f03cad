// The files of one commit, read from git's objects as they are asked for. They are the same on any machine.
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { dirname, join, sep } from 'node:path';
import { createMemo } from '../lib/memo.ts';
import { ancestors, isInside, sourcePath } from '../lib/paths.ts';
import { UserError } from '../model/problem.ts';
import type { FileKind, RepositoryFiles } from '../model/repository.ts';
import { DISK, fileError, followLinks, LINK_MODE, SUBMODULE_MODE } from './files.ts';
import type { GitObjects, TreeEntry } from './objects.ts';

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
export interface CommitEntry extends TreeEntry {
  path: string;
  /** Those of the submodule, for what lies in one. */
  objects: GitObjects;
  /** The `.gitattributes` files of the folders above it. */
  attributes: CommitEntry[];
}

export interface CommitOptions {
  workTree: RepositoryFiles;
  openSubmodule(folder: string): GitObjects;
  /** Files to treat as absent. */
  omit?(file: string): boolean;
}

export function rootNode(objects: GitObjects, tree: string): CommitEntry {
  return { path: objects.folder, mode: TREE_MODE, id: tree, objects, attributes: [] };
}

function kindOfMode(mode: string): FileKind {
  if (mode === TREE_MODE || mode === SUBMODULE_MODE) return 'folder';
  return mode === LINK_MODE ? 'link' : 'file';
}

function childOf(parent: CommitEntry, name: string, entries: Map<string, TreeEntry>): CommitEntry | undefined {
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
export function loadTrees(
  objects: GitObjects,
  wanted: { root: CommitEntry; path: string }[],
  what?: 'names',
): CommitEntry[] {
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
      return names.flatMap((name) => childOf(node, name, entries) ?? []).map((child) => ({ node: child, path }));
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
  const nameOf = (node: CommitEntry) => sourcePath(node.objects.folder, node.path);
  const mayConvert = ({ objects, id }: CommitEntry) => names.some((name) => objects.blob(id).includes(name));

  /** The nodes are of one repository. */
  function preload(nodes: CommitEntry[]): void {
    const unknown = nodes.filter(({ path, attributes }) => !isConverted.has(path) && attributes.some(mayConvert));
    if (!unknown[0]) return;
    const attributes = new Map(unknown.flatMap((node) => node.attributes).map((one) => [one.path, one]));
    const input = unknown.map((node) => `${nameOf(node)}\0`).join('');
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
    const args = ['cat-file', '--filters', `--path=${nameOf(node)}`, node.id];
    return convertOnce([node.path], () => gitWithAttributes(node, node.attributes, args));
  }

  return {
    preload,
    size: (node: CommitEntry) => converted(node)?.length ?? node.objects.size(node.id),
    read: (node: CommitEntry) => converted(node) ?? node.objects.blob(node.id),
  };
}

export function openCommitFiles(root: CommitEntry, { workTree, openSubmodule, omit }: CommitOptions): RepositoryFiles {
  const nodes = new Map<string, CommitEntry | undefined>([[root.path, root]]);
  const isOmitted = (path: string, { mode }: TreeEntry) => kindOfMode(mode) !== 'folder' && omit?.(path);
  const isInCommit = (path: string) => path === root.path || path.startsWith(join(root.path, sep));

  /** A submodule that is not checked out is an empty folder, as it is in the work tree. */
  function enter(node: CommitEntry): CommitEntry | undefined {
    if (node.mode !== SUBMODULE_MODE) return node.mode === TREE_MODE ? node : undefined;
    if (!existsSync(join(node.path, '.git'))) return undefined;
    const objects = openSubmodule(node.path);
    const [tree] = objects.rootTrees([node.id]);
    if (tree) return rootNode(objects, tree);
    const name = sourcePath(root.path, node.path);
    throw new UserError(`the submodule ${name} lacks the commit ${node.id}`, 'fetch its history first');
  }

  function entriesOf(folder: CommitEntry | undefined): Map<string, TreeEntry> {
    return folder?.objects.trees([folder.id])[0] ?? new Map();
  }

  function find(path: string): CommitEntry | undefined {
    if (nodes.has(path) || !isInCommit(path)) return nodes.get(path);
    const above = find(dirname(path));
    const parent = above && enter(above);
    const node = parent && childOf(parent, path.slice(join(parent.path, sep).length), entriesOf(parent));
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
    return [...entriesOf(enter(get(folder)))]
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
