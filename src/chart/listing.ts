// Finds a chart folder's files and holds them to the limits, before any of them is read.
// All of it is synchronous: for small files that is several times faster than fs/promises.
import { type Dirent, existsSync, readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { join } from 'node:path';
import { error, messageOf, type Problem, ProblemError } from '../model/problem.ts';
import { isNeverPackaged, isNoSubchart, pathFault, withoutBom } from './content.ts';
import { AS_STORED, type Helmignore, type IgnoreRule, parseHelmignore } from './helmignore.ts';
import { Budget, FILE_TOO_LARGE, MAX_FILE_BYTES } from './limits.ts';
import type { Tree } from './tree.ts';

export interface Hidden {
  path: string;
  rule: IgnoreRule;
}

export interface Listing {
  /** From the path in the chart to the path on disk. */
  files: Map<string, string>;
  /** What the lines of .helmignore hid. */
  hidden: Hidden[];
  /** Archives in `charts/` that are too large. They may be leftovers, so they are no error yet. */
  oversized: string[];
  problems: Problem[];
}

function faultOf(thrown: unknown): string {
  const { code } = thrown as NodeJS.ErrnoException;
  return code ? `cannot be read (${code})` : messageOf(thrown);
}

function fileProblem(file: string, fault: string): Problem {
  return error('chart-file', `this path ${fault}; change that, or list it in .helmignore`, { file });
}

export function readChartFile(tree: Tree, path: string): Buffer {
  try {
    return withoutBom(readFileSync(path));
  } catch (thrown) {
    throw new ProblemError(fileProblem(tree.nameOf(path), faultOf(thrown)));
  }
}

type Target = { real: string; stats: Stats; fault?: undefined } | { fault: string; stats?: undefined };

function targetOf(tree: Tree, onDisk: string, path: string, entry: Dirent): Target {
  const fault = pathFault(path);
  if (fault) return { fault };
  try {
    const real = entry.isSymbolicLink() ? tree.follow(onDisk) : onDisk;
    if (real === undefined) return { fault: 'is a link to nothing' };
    const stats = statSync(real);
    return stats.isFile() || stats.isDirectory() ? { real, stats } : { fault: 'is neither a file nor a folder' };
  } catch (thrown) {
    return { fault: faultOf(thrown) };
  }
}

function readRules(tree: Tree, directory: string, entries: Dirent[]): Helmignore {
  const file = tree.nameOf(join(directory, '.helmignore'));
  const entry = entries.find(({ name }) => name === '.helmignore');
  if (!entry) return parseHelmignore(Buffer.alloc(0), file);
  const target = targetOf(tree, join(directory, entry.name), entry.name, entry);
  if (!target.stats || target.stats.size > MAX_FILE_BYTES) {
    throw new ProblemError(error('helmignore', `this file ${target.fault ?? FILE_TOO_LARGE}; replace it`, { file }));
  }
  const { ignore, warnings } = parseHelmignore(readChartFile(tree, target.real), file);
  if (!existsSync(join(directory, AS_STORED))) return { ignore, warnings };
  return { ignore: (path, isFolder) => (/^charts(\/|$)/.test(path) ? undefined : ignore(path, isFolder)), warnings };
}

/** `directory` has its links followed already. Throws a `LimitError` as soon as the chart is too large. */
export function listChart(tree: Tree, directory: string): Listing {
  const listing: Listing = { files: new Map(), hidden: [], oversized: [], problems: [] };
  const budget = new Budget();

  function refuse(path: string, fault: string): void {
    budget.spend(1, 0);
    listing.problems.push(fileProblem(tree.nameOf(join(directory, path)), fault));
  }

  function entriesOf(folder: string, prefix: string): Dirent[] {
    try {
      return readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    } catch (thrown) {
      refuse(prefix, faultOf(thrown));
      return [];
    }
  }

  const topEntries = entriesOf(directory, '');
  const { ignore, warnings } = readRules(tree, directory, topEntries);
  listing.problems.push(...warnings);

  function visit(ancestors: string[], folder: string, prefix: string, entries: Dirent[]): void {
    for (const entry of entries) {
      const path = prefix + entry.name;
      if (isNeverPackaged(entry.name) || (prefix === 'charts/' && isNoSubchart(entry.name))) continue;
      const onDisk = join(folder, entry.name);
      if (tree.omit(onDisk)) continue;
      const target = targetOf(tree, onDisk, path, entry);
      // What a refused link leads to is unknown, so a rule for folders hides it too.
      const rule = ignore(path, target.stats?.isDirectory() ?? !entry.isFile());
      if (rule) {
        if (rule.line) listing.hidden.push({ path, rule });
      } else if (!target.stats) {
        refuse(path, target.fault);
      } else if (target.stats.isDirectory()) {
        budget.spendFolder();
        if (ancestors.includes(target.real)) refuse(path, 'is a link to a folder that holds it');
        else visit([...ancestors, target.real], target.real, `${path}/`, entriesOf(target.real, path));
      } else if (target.stats.size <= MAX_FILE_BYTES) {
        budget.spend(1, target.stats.size);
        listing.files.set(path, target.real);
      } else if (prefix === 'charts/' && path.endsWith('.tgz')) listing.oversized.push(path);
      else refuse(path, FILE_TOO_LARGE);
    }
  }

  visit([directory], directory, '', topEntries);
  return listing;
}
