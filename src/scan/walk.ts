import { accessSync, constants, existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { globSync, type Path } from 'glob/raw';
import { ancestors, isInside, sourcePath } from '../lib/paths.ts';
import { error, messageOf, type Problem, warning } from '../model/problem.ts';
import type { Repository } from '../model/repository.ts';
import { isYamlName } from '../model/spec-file.ts';
import { DIRECTORY_TARGET_FILE } from '../model/target.ts';
import { ignoreRules } from './ignore.ts';
import { holdsChart } from './repository.ts';

/** What a chart holds for Helm, and so never searched for specs. */
const HELM_FOLDERS = ['templates', 'charts', 'crds'];

export interface Findings {
  /** Absolute and sorted, like `yamlFiles`. */
  chartFolders: string[];
  yamlFiles: string[];
  /** Directory targets, whose manifests are not specs and whose files belong to no chart. */
  targetFolders: string[];
  problems: Problem[];
}

function checkFolder(folder: Path, repository: Repository): Problem[] {
  const file = sourcePath(repository.root, folder.fullpath());
  try {
    // glob passes over a folder that it cannot read, whose charts would then count as gone.
    accessSync(folder.fullpath(), constants.R_OK | constants.X_OK);
    return [];
  } catch (thrown) {
    return [
      error('unreadable', `cannot read this folder (${messageOf(thrown)}); fix its rights, or --ignore it`, { file }),
    ];
  }
}

function checkLink(link: string, repository: Repository): Problem[] {
  if (!holdsChart(link)) return [];
  const real = realpathSync.native(link);
  const file = sourcePath(repository.root, link);
  if (!isInside(repository.boundary, real)) {
    return [
      error('symlink', 'this link to a chart leaves the repository; copy the chart in, or --ignore the link', { file }),
    ];
  }
  if (isInside(repository.directory, real)) return [];
  return [
    warning('symlink', 'a linked folder is not scanned; name the chart with chartsync/chart in a spec', { file }),
  ];
}

function checkChartName(entry: Path, repository: Repository): Problem[] {
  const folder = entry.parentPath;
  if (!/^chart\.ya?ml$/i.test(entry.name) || !existsSync(join(folder, 'templates'))) return [];
  if (entry.parent?.readdirCached().some((sibling) => sibling.name === 'Chart.yaml')) return [];
  const file = sourcePath(repository.root, entry.fullpath());
  return [error('chart-file-name', `Helm reads only Chart.yaml, spelt exactly so; rename ${entry.name}`, { file })];
}

/** Lists the chart folders, and the YAML files that may hold specs. */
export function walk(repository: Repository, ignore: readonly string[]): Findings {
  const isIgnored = ignoreRules(ignore, repository);
  const ignored = (entry: Path) => entry.relative() !== '' && isIgnored(sourcePath(repository.root, entry.fullpath()));
  const isForHelm = (entry: Path) =>
    entry.relative() !== '' && HELM_FOLDERS.includes(entry.name) && holdsChart(entry.parentPath);
  const all = globSync('**', {
    cwd: repository.directory,
    dot: true,
    withFileTypes: true,
    ignore: { ignored, childrenIgnored: (entry) => ignored(entry) || isForHelm(entry) },
  });
  const foldersWith = (name: string) =>
    new Set(all.filter((entry) => entry.name === name).map((entry) => dirname(entry.fullpath())));
  const isBelow = (folders: Set<string>, path: string) =>
    folders.size > 0 && ancestors(dirname(path)).some((folder) => folders.has(folder));
  const targets = foldersWith(DIRECTORY_TARGET_FILE);
  const charts = foldersWith('Chart.yaml');
  const entries = all.filter((entry) => !isBelow(targets, entry.fullpath()));
  const outsideCharts = entries.filter((entry) => !isBelow(charts, entry.fullpath()));
  const isFile = (entry: Path) =>
    entry.isFile() || (entry.isSymbolicLink() && existsSync(entry.fullpath()) && statSync(entry.fullpath()).isFile());
  return {
    chartFolders: [...charts].filter((folder) => !isBelow(charts, folder)).sort(),
    yamlFiles: entries
      .filter((entry) => isYamlName(entry.name) && entry.name !== 'Chart.yaml' && isFile(entry))
      .map((entry) => entry.fullpath())
      .sort(),
    targetFolders: [...targets],
    problems: [
      ...entries.filter((entry) => entry.isDirectory()).flatMap((entry) => checkFolder(entry, repository)),
      ...outsideCharts.flatMap((entry) =>
        entry.isSymbolicLink() ? checkLink(entry.fullpath(), repository) : checkChartName(entry, repository),
      ),
    ],
  };
}
