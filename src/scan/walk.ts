// Which folders and files a scan looks at.
import { join, posix } from 'node:path';
import { Minimatch } from 'minimatch';
import { isInside, sourcePath } from '../lib/paths.ts';
import { DRAFT_FOLDER } from '../lib/write-files.ts';
import { error, isSystemError, messageOf, type Problem, warning, withWayOut } from '../model/problem.ts';
import { type FolderEntry, isYamlName, type Repository } from '../model/repository.ts';
import { DIRECTORY_TARGET_FILE } from '../model/target.ts';
import { findTarget, holdsChart } from '../repository/files.ts';

const ALWAYS_LEFT_OUT = ['.git', 'node_modules'];

/** Tells whether a path from the root is left out. A glob may start at the root or at the scanned folder. */
export function createIgnoreFilter(globs: readonly string[], { scope }: Repository): (path: string) => boolean {
  const patterns = globs.map((glob) => {
    const cleaned = glob
      .replaceAll('\\', '/')
      .replace(/^\.?\//, '')
      .replace(/\/$/, '');
    return new Minimatch(cleaned, { dot: true, nonegate: true, nocomment: true });
  });
  const matches = (path: string) =>
    path
      .split('/')
      .some((_, index, steps) => patterns.some((pattern) => pattern.match(steps.slice(0, index + 1).join('/'))));
  return (path) => {
    const fromScope = scope === '.' ? path : posix.relative(`/${scope}`, `/${path}`);
    if (fromScope.split('/').some((step) => ALWAYS_LEFT_OUT.includes(step) || DRAFT_FOLDER.test(step))) return true;
    return patterns.length > 0 && (matches(path) || matches(fromScope));
  };
}

/** Tells whether this run would have found an AppChart that is declared at `source`. */
export function createScopeFilter(globs: readonly string[], repository: Repository): (source: string) => boolean {
  const isIgnored = createIgnoreFilter(globs, repository);
  const { scope } = repository;
  return (source) =>
    (scope === '.' || source === scope || source.startsWith(`${scope}/`)) &&
    !isIgnored(/\.ya?ml$/i.test(source) ? source : posix.join(source, 'Chart.yaml'));
}

/** What a chart holds for Helm, and so never searched for specs. */
export const HELM_FOLDERS = ['templates', 'charts', 'crds'];

interface WalkResult {
  /** Absolute and sorted, like `yamlFiles`. */
  chartFolders: string[];
  yamlFiles: string[];
  /** YAML files that git ignores, outside the folders that it ignores. */
  ignoredYamlFiles: string[];
  /** Also other checkouts. */
  ignoredFolders: string[];
  /** A spec in one of these is not read, but keeps its AppChart from being pruned. */
  jsonFiles: string[];
  problems: Problem[];
}

function checkLink(link: string, { root, boundary, directory, files }: Repository): Problem[] {
  const real = holdsChart(link, files) && files.realPath(link);
  if (!real) return [];
  const file = sourcePath(root, link);
  if (!isInside(boundary, real)) {
    return [
      error(
        'symlink',
        withWayOut('this link to a chart leaves the repository', 'copy the chart in, or --ignore the link'),
        { file },
      ),
    ];
  }
  if (isInside(directory, real)) return [];
  return [
    warning('symlink', withWayOut('a linked folder is not scanned', 'name the chart with chartsync/chart in a spec'), {
      file,
    }),
  ];
}

/** Lists the chart folders, and the YAML files that may hold specs. A directory target holds neither. */
export function walk(repository: Repository, ignore: readonly string[]): WalkResult {
  const { root, directory, files } = repository;
  const isLeftOut = createIgnoreFilter(ignore, repository);
  const found: WalkResult = {
    chartFolders: [],
    yamlFiles: [],
    ignoredYamlFiles: [],
    ignoredFolders: [],
    jsonFiles: [],
    problems: [],
  };

  /** Only the entries that can matter, since there may be very many others. */
  function listFolder(folder: string): FolderEntry[] {
    try {
      return files
        .list(folder)
        .filter(({ name, kind }) => kind !== 'file' || /\.(ya?ml|json)$/i.test(name))
        .filter(({ name }) => !isLeftOut(sourcePath(root, join(folder, name))));
    } catch (thrown) {
      if (!isSystemError(thrown)) throw thrown;
      const message = withWayOut(`cannot read this folder (${messageOf(thrown)})`, 'fix its rights, or --ignore it');
      found.problems.push(error('unreadable', message, { file: sourcePath(root, folder) }));
      return [];
    }
  }

  function visit(folder: string, isBelowChart: boolean): void {
    const entries = listFolder(folder);
    const has = (wanted: string) => entries.some(({ name }) => name === wanted);
    if (has(DIRECTORY_TARGET_FILE)) return;
    const isChart = has('Chart.yaml') && !files.isIgnored(join(folder, 'Chart.yaml'));
    if (isChart && !isBelowChart) found.chartFolders.push(folder);
    const isInChart = isChart || isBelowChart;
    for (const { name, kind } of entries) {
      const path = join(folder, name);
      if (kind === 'folder' && HELM_FOLDERS.includes(name) && holdsChart(folder, files)) continue;
      if (files.isIgnored(path)) {
        if (kind === 'folder') found.ignoredFolders.push(path);
        if (kind === 'file' && isYamlName(name)) found.ignoredYamlFiles.push(path);
      } else if (kind === 'folder') {
        visit(path, isInChart);
      } else {
        const isFile = (kind === 'link' ? findTarget(files, path)?.kind : kind) === 'file';
        if (isFile && isYamlName(name) && name !== 'Chart.yaml') found.yamlFiles.push(path);
        if (isFile && /\.json$/i.test(name)) found.jsonFiles.push(path);
        if (isInChart) continue;
        if (kind === 'link') found.problems.push(...checkLink(path, repository));
        else if (/^chart\.ya?ml$/i.test(name) && has('templates')) {
          const message = withWayOut('Helm reads only Chart.yaml, spelt exactly so', `rename ${name}`);
          found.problems.push(error('chart-file-name', message, { file: sourcePath(root, path) }));
        }
      }
    }
  }

  files.preload([directory], 'names');
  visit(directory, false);
  found.chartFolders.sort();
  found.yamlFiles.sort();
  return found;
}
