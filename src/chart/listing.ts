// Finds a chart folder's files and holds them to the limits, before any of them is read.
import { isAbsolute, join, relative, sep } from 'node:path';
import { Minimatch } from 'minimatch';
import { error, messageOf, type Problem, ProblemError, UserError, warning, withWayOut } from '../model/problem.ts';
import type { FileKind, FolderEntry, RepositoryFiles } from '../model/repository.ts';
import { isNeverPackaged, isNoSubchart, pathFault, withoutBom } from './content.ts';
import { AS_STORED, type Helmignore, type IgnoreRule, parseHelmignore } from './helmignore.ts';
import { Budget, FILE_TOO_LARGE, MAX_FILE_BYTES } from './limits.ts';

export interface TreeOptions {
  /** Paths in problems are relative to it. */
  root: string;
  /** Nothing outside it is read. */
  boundary: string;
  files: RepositoryFiles;
  /** Globs, from the root, of files that belong to a chart although git ignores them. */
  include?: readonly string[];
  omit(absolutePath: string, kind: FileKind): boolean;
}

/** The part of the file system that charts may draw on. */
export interface Tree extends Pick<TreeOptions, 'boundary' | 'files' | 'omit'> {
  /** Undefined when no glob is given. */
  isIncluded?(path: string): boolean;
  /** The path as problems give it. */
  nameOf(path: string): string;
  /** Follows every link. Undefined when nothing is there. Throws a `UserError` when it leads out of bounds. */
  follow(path: string): string | undefined;
}

export function openTree({ root, boundary, files, include = [], omit }: TreeOptions): Tree {
  let realBoundary: string | undefined;
  const nameOf = (path: string) => relative(root, path).replaceAll(sep, '/') || '.';
  // A glob that names a folder takes all that it holds.
  const globs = include
    .flatMap((glob) => [glob, `${glob.replace(/\/$/, '')}/**`])
    .map((glob) => new Minimatch(glob, { dot: true, nonegate: true, nocomment: true }));
  return {
    boundary,
    omit,
    files,
    nameOf,
    isIncluded: globs.length > 0 ? (path) => globs.some((glob) => glob.match(nameOf(path))) : undefined,

    follow(path) {
      let real: string | undefined;
      try {
        real = files.realPath(path);
      } catch (thrown) {
        const { code } = thrown as NodeJS.ErrnoException;
        if (!code) throw thrown;
        throw new UserError(code === 'ELOOP' ? 'is a loop of links' : `cannot be read (${code})`);
      }
      if (real === undefined) return undefined;
      realBoundary ??= files.realPath(boundary) ?? boundary;
      const inside = relative(realBoundary, real);
      const steps = inside.split(sep);
      if (steps[0] === '..' || isAbsolute(inside)) throw new UserError('leads out of the repository');
      if (steps.some((step) => step.toLowerCase() === '.git')) throw new UserError('leads into .git');
      return join(boundary, inside);
    },
  };
}

export interface HiddenPath {
  path: string;
  rule: IgnoreRule;
}

interface ChartFile {
  real: string;
  from: RepositoryFiles;
  /** Git ignores it, and `chartsync/include` takes it in. */
  isGenerated?: boolean;
}

export interface ChartListing {
  /** By the path in the chart, where to read each file. */
  files: Map<string, ChartFile>;
  /** The files and folders that were left out because git ignores them. */
  ignored: string[];
  /** What the lines of .helmignore hid. */
  hidden: HiddenPath[];
  /** Archives in `charts/` that are too large. They may be leftovers, so they are no error yet. */
  oversized: string[];
  problems: Problem[];
}

function describeReadError(thrown: unknown): string {
  const { code } = thrown as NodeJS.ErrnoException;
  return code ? `cannot be read (${code})` : messageOf(thrown);
}

function fileProblem(file: string, fault: string): Problem {
  return error('chart-file', withWayOut(`this path ${fault}`, 'change that, or list it in .helmignore'), { file });
}

export function readChartFile(tree: Tree, { real, from }: ChartFile): Buffer {
  try {
    return withoutBom(from.read(real));
  } catch (thrown) {
    throw new ProblemError(fileProblem(tree.nameOf(real), describeReadError(thrown)));
  }
}

type EntryTarget =
  | { real: string; isFolder: boolean; size: number; fault?: undefined }
  | { fault: string; real?: undefined; isFolder?: undefined };

function inspectEntry(tree: Tree, absolute: string, path: string, entry: FolderEntry): EntryTarget {
  const fault = pathFault(path);
  if (fault) return { fault };
  try {
    const real = entry.kind === 'link' ? tree.follow(absolute) : absolute;
    if (real === undefined) return { fault: 'is a link to nothing' };
    const kind = entry.kind === 'link' ? tree.files.kindOf(real) : entry.kind;
    if (kind === 'folder') return { real, isFolder: true, size: 0 };
    if (kind === 'file') return { real, isFolder: false, size: tree.files.size(real) };
    return { fault: 'is neither a file nor a folder' };
  } catch (thrown) {
    return { fault: describeReadError(thrown) };
  }
}

function readRules(tree: Tree, directory: string, entries: FolderEntry[]): Helmignore {
  const { files } = tree;
  const path = join(directory, '.helmignore');
  const file = tree.nameOf(path);
  const entry = entries.find(({ name }) => name === '.helmignore');
  if (!entry) return parseHelmignore(Buffer.alloc(0), file);
  const target = inspectEntry(tree, path, entry.name, entry);
  if (target.fault !== undefined || target.size > MAX_FILE_BYTES) {
    throw new ProblemError(
      error('helmignore', withWayOut(`this file ${target.fault ?? FILE_TOO_LARGE}`, 'replace it'), { file }),
    );
  }
  const { ignore, warnings } = parseHelmignore(readChartFile(tree, { real: target.real, from: files }), file);
  if (!files.kindOf(join(directory, AS_STORED))) return { ignore, warnings };
  return { ignore: (path, isFolder) => (/^charts(\/|$)/.test(path) ? undefined : ignore(path, isFolder)), warnings };
}

function listFiles(tree: Tree, directory: string): ChartListing {
  const { files } = tree;
  const listing: ChartListing = { files: new Map(), ignored: [], hidden: [], oversized: [], problems: [] };
  const budget = new Budget();

  function refuse(path: string, fault: string): void {
    budget.spend(1, 0);
    listing.problems.push(fileProblem(tree.nameOf(join(directory, path)), fault));
  }

  function leaveOut(path: string): void {
    const advice = 'commit it, name it in chartsync/include if it is generated, or list it in .helmignore';
    const file = tree.nameOf(join(directory, path));
    listing.ignored.push(path);
    listing.problems.push(
      warning('git-ignored', withWayOut('git ignores this, so it is left out of the chart', advice), { file }),
    );
  }

  function listEntries(folder: string, prefix: string): FolderEntry[] {
    try {
      return files.list(folder).sort((a, b) => (a.name < b.name ? -1 : 1));
    } catch (thrown) {
      refuse(prefix, describeReadError(thrown));
      return [];
    }
  }

  const topEntries = listEntries(directory, '');
  const { ignore, warnings } = readRules(tree, directory, topEntries);
  listing.problems.push(...warnings);

  function visit(ancestors: string[], folder: string, prefix: string, entries: FolderEntry[]): void {
    for (const entry of entries) {
      const path = prefix + entry.name;
      if (isNeverPackaged(entry.name) || (prefix === 'charts/' && isNoSubchart(entry.name))) continue;
      const absolute = join(folder, entry.name);
      const target = inspectEntry(tree, absolute, path, entry);
      // What a refused link leads to is unknown, so a rule for folders hides it too.
      const rule = ignore(path, target.isFolder ?? entry.kind !== 'file');
      if (rule) {
        if (rule.line) listing.hidden.push({ path, rule });
        continue;
      }
      const isGenerated = files.isIgnored(absolute) || (entry.kind === 'link' && files.isIgnored(target.real ?? ''));
      // With globs, an ignored folder is entered, since it may hold what they name.
      if (isGenerated && !(tree.isIncluded && (target.isFolder || tree.isIncluded(absolute)))) {
        if (entry.kind !== 'folder' || holdsContent(absolute, path)) leaveOut(path);
      } else if (target.fault !== undefined) {
        refuse(path, target.fault);
      } else if (!isGenerated && tree.omit(absolute, target.isFolder ? 'folder' : 'file')) {
        // It is meant for chartsync, and is not packaged.
      } else if (target.isFolder) {
        budget.spendFolder();
        if (ancestors.includes(target.real)) refuse(path, 'is a link to a folder that holds it');
        else visit([...ancestors, target.real], target.real, `${path}/`, listEntries(target.real, path));
      } else if (target.size <= MAX_FILE_BYTES) {
        budget.spend(1, target.size);
        listing.files.set(path, { real: target.real, from: files, isGenerated });
      } else if (prefix === 'charts/' && path.endsWith('.tgz')) listing.oversized.push(path);
      else refuse(path, FILE_TOO_LARGE);
    }
  }

  /** Whether a folder has a file that .helmignore does not cover. One that cannot be read may have. */
  function holdsContent(folder: string, path: string): boolean {
    try {
      return files.list(folder).some(({ name, kind }) => {
        if (isNeverPackaged(name) || ignore(`${path}/${name}`, kind === 'folder')) return false;
        return kind !== 'folder' || holdsContent(join(folder, name), `${path}/${name}`);
      });
    } catch {
      return true;
    }
  }

  visit([directory], directory, '', topEntries);
  return listing;
}

/** `directory` has its links followed already. Throws a `LimitError` as soon as the chart is too large. */
export function listChart(tree: Tree, directory: string): ChartListing {
  tree.files.preload([directory]);
  const listing = listFiles(tree, directory);
  // No commit holds generated files, so they come from the work tree.
  const { workTree } = tree.files;
  if (tree.isIncluded && workTree?.kindOf(directory) === 'folder') {
    for (const [path, file] of listFiles({ ...tree, files: workTree }, directory).files) {
      if (file.isGenerated && !listing.files.has(path)) listing.files.set(path, file);
    }
  }
  return listing;
}
