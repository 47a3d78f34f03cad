import { basename, join } from 'node:path';
import { compareCharts } from '../../chart/compare.ts';
import { gitIn } from '../../clients/git/git.ts';
import { isInside, sourcePath } from '../../lib/paths.ts';
import type { DeclaredAppChart } from '../../model/appchart.ts';
import { LOCK_FILE } from '../../model/environments.ts';
import type { Survey } from '../../scan/survey.ts';
import type { Run } from '../shared/run.ts';

/** What git finds changed or untracked, from the root. A promotion records neither the lock nor the options. */
export async function changedPaths({ runtime, repository }: Run): Promise<string[]> {
  const workTree = repository.gitFolder ?? repository.root;
  const args = ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all'];
  const listing = await gitIn(runtime, workTree)(args, { env: { GIT_OPTIONAL_LOCKS: '0' } });
  return listing
    .split('\0')
    .filter(Boolean)
    .map((entry) => sourcePath(repository.root, join(workTree, entry.slice('XY '.length))))
    .filter((path) => ![LOCK_FILE, 'chartsync.yaml'].includes(basename(path)));
}

/** The changed paths that are the AppChart's spec or lie in its chart. Other specs and overlays are no part of it. */
export function changesWithin({ source, chart }: DeclaredAppChart, changed: string[], found: Survey): string[] {
  const specFiles = new Set([...found.candidates, ...found.overlays].map((each) => each.source));
  return changed.filter(
    (path) => isInside(path, source) || (chart && isInside(chart.directory, path) && !specFiles.has(path)),
  );
}

/** The files in which two readings of a chart differ, those of its libraries too. A checkout may convert line ends. */
export async function differingFiles(
  { chart: a }: DeclaredAppChart,
  { chart: b }: DeclaredAppChart,
): Promise<string[]> {
  if (!a || !b || a.digest === b.digest) return [];
  const { files, onlyLineEnds } = compareCharts(await a.load(), await b.load());
  return onlyLineEnds ? [] : files.map(({ path }) => path);
}
