// Finds the charts that this branch changed under a version that is taken, and gives each a free one.

import { join } from 'node:path';
import pLimit from 'p-limit';
import { gitIn } from '../../clients/git/git.ts';
import { findDefaultBranch } from '../../clients/git/history.ts';
import { textAt } from '../../lib/data.ts';
import { lazy, once } from '../../lib/memo.ts';
import { isInside, sourcePath } from '../../lib/paths.ts';
import { compareVersions, parseVersion } from '../../lib/version-range.ts';
import { replaceFiles } from '../../lib/write-files.ts';
import type { SourceChart } from '../../model/chart.ts';
import { hasErrors, type Problem, sortProblems, UserError, warning, withoutWayOut } from '../../model/problem.ts';
import { byText, groupBy } from '../../model/records.ts';
import type { Repository } from '../../model/repository.ts';
import { holdsChart } from '../../repository/files.ts';
import { type Base, findBase } from '../../scan/base.ts';
import { readLock } from '../../scan/lock.ts';
import { CHARTS_AT_ONCE } from '../../scan/scan.ts';
import { createChartReader } from '../../scan/source-charts.ts';
import { type RepositorySurvey, survey } from '../../scan/survey.ts';
import { walk } from '../../scan/walk.ts';
import { CHART_ANNOTATION, claimedFolder } from '../../scan/written-spec.ts';
import { openRun, type Request, type Run, stopAtErrors } from '../shared/run.ts';
import { openEdits, raiseVersion, readChartMetadata, type VersionEdit } from './edits.ts';

/** An AppChart's name, and the folder of its chart from the repository's root. */
interface ChartUse {
  name: string;
  directory: string;
}

function findChartUses({ repository, candidates, overlays, paths, reader }: RepositorySurvey): ChartUse[] {
  const { root, boundary } = repository;
  const redirected = overlays.filter(({ value }) => textAt(value, ...CHART_ANNOTATION));
  const claims = [...candidates, ...redirected.map((written) => ({ ...written, written }))]
    .filter(({ written, source }) => isInside(repository.scope, source) && !textAt(written?.value, 'spec', 'helmChart'))
    .map(({ name, source, written }) => ({
      name,
      folder: written ? claimedFolder(written, repository) : join(root, source),
    }));
  // A chart in the scanned folder may have its spec outside it.
  return [...claims, ...paths.map((folder) => ({ name: '', folder }))]
    .filter(
      ({ folder }) => isInside(boundary, folder) && holdsChart(folder, repository.files) && !reader.isLibrary(folder),
    )
    .map(({ name, folder }) => ({ name, directory: sourcePath(root, folder) }));
}

/** A chart of the work tree, with the folders that hold it here or did at the base. Folders are absolute. */
interface ChangedChart {
  chart: SourceChart;
  names: string[];
  folders: string[];
}

function compare(a: string, b: string): number {
  const [first, second] = [a, b].map(parseVersion);
  return first && second ? compareVersions(first, second) : 0;
}

/** A survey of all of a commit, since a chart may have moved into the scanned folder. */
function openCommit({ remote }: Run, repository: Repository) {
  const found = survey(repository, { ignore: [] }, remote);
  const uses = findChartUses(found);
  /** What the chart's folder held, and the chart that each of its AppCharts had, so that a move hides no change. */
  return (directory: string, names: string[]) => {
    const same = uses.filter((use) => use.directory === directory || names.includes(use.name));
    return [...new Set(same.map((use) => join(repository.root, use.directory)))].map((folder) => ({
      folder,
      version: readChartMetadata(folder, repository.files)?.version,
      read: () => found.reader.read(folder),
    }));
  };
}

/** The versions that the chart had in the history of `revisions`, each with the commits at which it came or went. */
async function readHistory({ runtime, repository, commits }: Run, { folders }: ChangedChart, revisions: string[]) {
  const { root, gitFolder = root } = repository;
  const git = gitIn(runtime, gitFolder);
  const files = folders.map((folder) => join(folder, 'Chart.yaml'));
  const paths = files.map((file) => `:(literal)${sourcePath(gitFolder, file)}`);
  const edits = await git(['rev-list', '--full-history', ...revisions, '--', ...paths]);
  const withParents = edits && (await git(['rev-list', '--no-walk', '--parents', '--stdin'], { input: edits }));
  const ids = [...new Set(withParents.match(/\w+/g))];
  commits.preload(ids.flatMap((commit) => files.map((file) => ({ commit, path: sourcePath(root, file) }))));
  return ids.flatMap((commit) => {
    const then = commits.openPart(commit);
    return folders.flatMap((folder) => {
      const version = readChartMetadata(folder, then.files)?.version;
      return version ? [{ version, folder, then }] : [];
    });
  });
}

/** Gives a function that finds the charts that need a version, and chooses it. It adds to `problems`. */
function openVersions(run: Run, base: Base) {
  const { repository, options, remote } = run;
  const defaultBranch = once(() => findDefaultBranch(gitIn(run.runtime, repository.gitFolder ?? repository.root)));
  const atFork = openCommit(run, base.repository);
  const atTip = lazy(() => (base.tip === base.commit ? atFork : openCommit(run, base.atTip)));
  // A hotfix is pinned from a branch of its own, so its version is in no history here.
  const pins = lazy(() => {
    const { environments } = repository;
    return environments ? [repository, { ...base.atTip, environments }].flatMap(readLock) : [];
  });

  /** Whether the base has published this version with other content. A plain rollback has the same. */
  async function isVersionTaken(changed: ChangedChart): Promise<boolean> {
    const { metadata, digest } = changed.chart;
    const isSameVersion = ({ version }: { version?: string }) => version === metadata.version;
    const earlier = (await readHistory(run, changed, [base.tip])).filter(isSameVersion);
    const pinned = pins().filter((pin) => changed.names.includes(pin.name) && isSameVersion(pin));
    if (pinned.some((pin) => pin.digest === digest)) return false;
    for (const { then, folder } of earlier) {
      if ((await createChartReader(then, remote).read(folder)).chart?.digest === digest) return false;
    }
    return earlier.length + pinned.length > 0;
  }

  async function firstUnusedAfter(changed: ChangedChart, highest: string): Promise<string> {
    // A hotfix starts at an old commit, and must not take a version that the default branch has used since.
    const history = await readHistory(run, changed, [base.tip, 'HEAD', ...(await defaultBranch())]);
    const used = [...history, ...pins().filter(({ name }) => changed.names.includes(name))];
    let next = raiseVersion(highest, options.level);
    while (used.some(({ version }) => version === next)) next = raiseVersion(next, options.level);
    return next;
  }

  async function chooseVersion(chart: SourceChart, names: string[], problems: Problem[]): Promise<string | undefined> {
    const { directory, digest, metadata } = chart;
    const { version } = metadata;
    const former = atFork(directory, names);
    const sameVersion = await Promise.all(former.filter((old) => old.version === version).map((old) => old.read()));
    const differing = sameVersion.find((old) => old.chart?.digest !== digest);
    if (sameVersion.length > 0 && !differing) return undefined;
    if (differing && !differing.chart) {
      const cause = withoutWayOut(differing.problems[0]?.message ?? '');
      const message = `it counts as changed, since it does not load at the base: ${cause}`;
      problems.push(warning('base', message, { file: directory }));
    }

    const latest = atTip()(directory, names);
    let highest = version;
    let isOvertaken = false;
    for (const other of latest) {
      const isRaisedThere = other.version && former.every((old) => compare(old.version ?? '', other.version ?? '') < 0);
      if (!other.version || !isRaisedThere || compare(other.version, version) < 0) continue;
      if ((await other.read()).chart?.digest === digest) continue;
      isOvertaken = true;
      if (compare(other.version, highest) > 0) highest = other.version;
    }
    const folders = [join(repository.root, directory), ...[...former, ...latest].map(({ folder }) => folder)];
    const changed = { chart, names, folders: [...new Set(folders)] };
    return differing || isOvertaken || (await isVersionTaken(changed)) ? firstUnusedAfter(changed, highest) : undefined;
  }

  /** By absolute folder. A library is never published by itself, so only its users need a version. */
  return async (now: RepositorySurvey, problems: Problem[]): Promise<Map<string, string>> => {
    problems.push(...now.problems.filter(({ severity }) => severity === 'error'));
    const versions = new Map<string, string>();
    await pLimit(CHARTS_AT_ONCE).map(
      [...groupBy(findChartUses(now), (use) => use.directory)],
      async ([directory, uses]) => {
        const folder = join(repository.root, directory);
        const { chart, problems: found } = await now.reader.read(folder);
        if (!chart) return void problems.push(...found);
        const version = await chooseVersion(chart, uses.map(({ name }) => name).filter(Boolean), problems);
        if (version) versions.set(folder, version);
      },
    );
    return versions;
  };
}

/** Raises the version of each chart that this branch changed, unless it already has one of its own. */
export async function bump(request: Request): Promise<VersionEdit[]> {
  await using run = openRun(request);
  const { repository, options, remote } = run;
  if (!options.base)
    throw new UserError('bump needs the revision that is published', 'add --base, as in --base origin/main');
  const base = await findBase(run);
  const findNewVersions = openVersions(run, base);
  const { edited, contents, edits, setVersion, followDependencies } = openEdits(repository);

  // A chart cannot be loaded while it asks for the old version of a library that was raised by hand.
  const { chartFolders } = walk({ ...repository, directory: repository.boundary }, []);
  function raisedByHand(folder: string): string | undefined {
    const [before, now] = [base.repository, repository].map(({ files }) => readChartMetadata(folder, files)?.version);
    return before && before !== now ? now : undefined;
  }
  for (const folder of chartFolders) followDependencies(folder, raisedByHand);

  // A dependency's new version is new content for the charts that hold it, so those are looked at again.
  const problems: Problem[] = [];
  for (let hasDependents = true; hasDependents && !hasErrors(problems); ) {
    const versions = await findNewVersions(survey(edited, options, remote), problems);
    for (const [folder, version] of versions) setVersion(folder, version);
    hasDependents =
      chartFolders.filter((folder) => followDependencies(folder, (used) => versions.get(used))).length > 0;
  }
  stopAtErrors(run, sortProblems(problems));
  replaceFiles(contents);
  return edits.sort(byText(({ file }) => file));
}
