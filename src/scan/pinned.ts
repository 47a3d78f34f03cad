import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { unpackChart } from '../chart/archive.ts';
import { chartDigest } from '../chart/digest.ts';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { textAt } from '../lib/data.ts';
import type { DeclaredAppChart, Location } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import {
  describePlace,
  error,
  hasErrors,
  type Problem,
  problemsOf,
  sortProblems,
  warning,
  withWayOut,
} from '../model/problem.ts';
import { describeReason, failed, type Reason, type Result } from '../model/reason.ts';
import { byText, groupBy } from '../model/records.ts';
import { isPinned, type Repository } from '../model/repository.ts';
import { listSome, withoutCredentials } from '../model/wording.ts';
import type { Options } from '../options/table.ts';
import type { Commits } from '../repository/commits.ts';
import { type LockEntry, type OverlayPin, readLock } from './lock.ts';
import { preloadRecorded, type RebuiltAppChart, rebuild } from './rebuild.ts';
import {
  CHARTS_AT_ONCE,
  checkNames,
  checkOverlays,
  emptyScanError,
  findExactVersion,
  type Scan,
  scan,
} from './scan.ts';
import { readSpecDocuments } from './spec-documents.ts';
import { candidatesIn, overlayFor, type RepositorySurvey, type SpecCandidate, survey } from './survey.ts';
import { createScopeFilter } from './walk.ts';
import { appliesIn, isOverlay, NAME, type WrittenSpec } from './written-spec.ts';

export interface ScanContext {
  repository: Repository;
  options: Options;
  remote: Pick<RemoteCharts, 'dependency'>;
  commits: Commits;
}

export interface EnvironmentScan extends Scan {
  /** The AppCharts that the work tree or the lock has for a pinned environment, and that this run does not apply. */
  leftOut: ReadonlySet<string>;
  notes: string[];
}

/** An AppChart as a pin gives it, with the overlay that went into it. */
export interface PinnedAppChart extends RebuiltAppChart {
  overlay?: WrittenSpec;
}

export const shortId = (commit: string) => commit.slice(0, 7);

export function isSameOverlay(a: WrittenSpec | undefined, b: WrittenSpec | undefined): boolean {
  return isDeepStrictEqual([a?.source, a?.value, a?.withNulls], [b?.source, b?.value, b?.withNulls]);
}

const surveys = new WeakMap<Repository, RepositorySurvey>();

/** What this run would find if that commit were checked out. It reads every YAML file, so a plan avoids it. */
export function surveyCommit({ repository, options, remote }: ScanContext, atCommit: Repository): RepositorySurvey {
  const { directory, scope, environments } = repository;
  const found = surveys.get(atCommit) ?? survey({ ...atCommit, directory, scope, environments }, options, remote);
  surveys.set(atCommit, found);
  return found;
}

export async function readOverlay(
  scanning: ScanContext,
  { name, environment }: Pick<LockEntry, 'name' | 'environment'>,
  pin: OverlayPin,
): Promise<Result<WrittenSpec | undefined>> {
  if (pin === 'none') return { value: undefined };
  const opened = await scanning.commits.open(pin.commit);
  if (opened.failure) return opened;
  const { documents } = readSpecDocuments(join(opened.value.root, pin.source), opened.value);
  const value = documents.find(
    (written) => isOverlay(written) && written.name === name && appliesIn(written, environment),
  );
  if (value) return { value };
  return failed(
    'overlay-missing',
    `at ${shortId(pin.commit)}, ${pin.source} has no overlay of ${name} for ${environment}`,
  );
}

function describeMismatch(entry: LockEntry, declared: DeclaredAppChart, written?: WrittenSpec): string | undefined {
  const field = (name: string) => textAt(written?.value, 'spec', name);
  // Format 1 recorded the version that an external spec has before its overlay.
  const version =
    declared.chart || entry.overlay
      ? declared.version
      : findExactVersion({ helmChart: field('helmChart'), helmRepo: field('helmRepo') });
  const at = `at ${shortId(entry.commit)}`;
  if (version !== entry.version) {
    const fact = `its version ${at} is ${version ?? 'not fixed'}, and the lock says ${entry.version ?? 'none'}`;
    return withWayOut(fact, 'change the lock with chartsync promote, not by hand');
  }
  // An external chart is compared with its digest when it is downloaded.
  if (declared.chart?.digest === entry.digest || (!declared.chart && entry.overlay)) return undefined;
  const causes = `the lock was edited${entry.overlay ? '' : ', an overlay names another chart,'} or a remote dependency or a generated file has changed`;
  return withWayOut(
    `its chart ${at} does not match the recorded digest, so ${causes}`,
    'undo that, or promote it again',
  );
}

/** The errors of an AppChart that was read from a commit. Warnings are dropped, since nobody can fix them there. */
export function describeErrorsAtCommit(
  { commit, overlay }: LockEntry,
  { problems, overlayProblems = [] }: RebuiltAppChart,
): string[] {
  return problems
    .filter(({ severity }) => severity === 'error')
    .map((problem) => {
      const at = typeof overlay === 'object' && overlayProblems.includes(problem) ? overlay.commit : commit;
      return `${describePlace(problem)} at ${shortId(at)} has an error: ${problem.message}`;
    });
}

/** Rebuilds what an entry records. `unpinnedOverlay` is for an entry from format 1, which records none. */
export async function readPinned(
  scanning: ScanContext,
  entry: LockEntry,
  unpinnedOverlay?: WrittenSpec,
): Promise<PinnedAppChart> {
  const refuse = (message: string) =>
    error('pin', `${entry.name} is pinned in ${entry.environment}, but ${message}`, entry.place);
  const lost = (failure: Reason) => ({
    problems: [refuse(describeReason({ wayOut: 'promote it again', ...failure }))],
  });
  const found = entry.overlay ? await readOverlay(scanning, entry, entry.overlay) : { value: unpinnedOverlay };
  if (found.failure) return lost(found.failure);
  const overlay = found.value;
  const options = { ...scanning.options, env: entry.environment };
  const { value: rebuilt, failure } = await rebuild({ ...scanning, options }, entry, overlay);
  if (failure) return lost(failure);
  const { declared, written } = rebuilt;
  const inWorkTree = entry.overlay ? [] : (rebuilt.overlayProblems ?? []);
  const inCommits = rebuilt.problems.filter((problem) => !inWorkTree.includes(problem));
  const problems = [...inWorkTree, ...describeErrorsAtCommit(entry, { ...rebuilt, problems: inCommits }).map(refuse)];
  if (!declared || hasErrors(problems)) return { problems };
  const chart = (entry.digest && (await declared.chart?.withDigest(entry.digest))) || declared.chart;
  const pinned: DeclaredAppChart = { ...declared, chart, pinnedAt: entry.commit };
  const mismatch = describeMismatch(entry, pinned, written);
  if (mismatch) return { problems: [refuse(mismatch)] };

  if (!declared.chart && entry.digest) pinned.pinnedContent = { digest: entry.digest, place: entry.place };
  if (!entry.overlay) {
    const atCommit = (await scanning.commits.open(entry.commit)).value;
    pinned.unpinnedOverlay = {
      isAsCommitted: () =>
        !!atCommit &&
        isSameOverlay(overlay, overlayFor(surveyCommit(scanning, atCommit), entry.name, entry.environment)),
    };
  }
  return { written, overlay, declared: pinned, problems };
}

/** Downloads an external chart as Epinio would. */
export async function downloadExternal(remote: RemoteCharts, location: Location): Promise<Chart> {
  return unpackChart(await remote.external(location));
}

/**
 * A host can replace what it serves under one URL or version, and apps would get that with no change of the AppChart.
 * A download that fails is noted in `pinnedContent`, so that it blocks a change of that AppChart and no other.
 */
export async function checkPinnedContent(
  { remote, options }: { remote: RemoteCharts; options: Options },
  appCharts: readonly DeclaredAppChart[],
): Promise<Problem[]> {
  if (options.offline || options.base) return [];
  const found = await pLimit(CHARTS_AT_ONCE).map(appCharts, async ({ name, spec, pinnedContent }) => {
    if (!pinnedContent) return [];
    const { digest, place } = pinnedContent;
    try {
      if (chartDigest(await downloadExternal(remote, spec)) === digest) return [];
      const fact = `${name} is pinned in ${options.env}, but ${withoutCredentials(spec.helmChart)} now has other content than was promoted`;
      return [error('pin', withWayOut(fact, `restore it on its host, or review it and promote ${name} again`), place)];
    } catch (thrown) {
      const cause = problemsOf(thrown, 'pin')[0]?.message;
      pinnedContent.isUnchecked = true;
      return [warning('pin', `the chart of ${name} was not compared with its pinned digest: ${cause}`, place)];
    }
  });
  return found.flat();
}

/** The lock has one entry for each name. This also finds an overlay whose annotation is missing or misspelt. */
export function checkOnePerName(candidates: SpecCandidate[], environment: string): Problem[] {
  const placeOf = ({ written, source }: SpecCandidate) => written?.placeOf(NAME) ?? { file: source };
  return [...groupBy(candidates, ({ name }) => name)].flatMap(([name, [first, ...others]]) =>
    others.map((other) => {
      const places = [first ?? other, other].map((each) => describePlace(placeOf(each))).join(' and ');
      const fact = `the AppChart ${name} is declared by both ${places}, and ${environment} pins one of each name`;
      return error('duplicate-name', withWayOut(fact, 'rename one, or make it an overlay'), placeOf(other));
    }),
  );
}

/** The one option that changes what is declared, and so belongs to a pin. */
export function pickNamingPolicy({ inUse }: Options): LockEntry['inUse'] {
  return inUse === 'versioned' ? inUse : undefined;
}

function checkNamingPolicy(options: Options, entries: readonly LockEntry[]): Problem[] {
  const policy = pickNamingPolicy(options);
  // Format 1 does not record it. There the plan blocks a new name.
  const stale = entries.filter(({ overlay, inUse }) => overlay && inUse !== policy);
  if (!stale[0]) return [];
  const names = listSome(stale.map(({ name }) => name));
  const fact = `${options.env} was promoted ${policy ? 'without' : 'with'} in-use: versioned, so in-use: ${options.inUse} would rename ${names} without a promotion`;
  const wayOut = `undo that, or set it in chartsync.yaml and run chartsync promote --to ${options.env} --overlay-only`;
  return [error('pin', withWayOut(fact, wayOut), stale[0].place)];
}

/** Of the work tree this reads only specs and overlays, so a chart that is broken there stops no rollback. */
async function scanPinned(scanning: ScanContext, env: string): Promise<EnvironmentScan> {
  const { repository, options, remote } = scanning;
  const entries = readLock(repository).filter(({ environment }) => environment === env);
  const found = survey(repository, options, remote);
  const candidates = candidatesIn(found.candidates, env);
  const names = new Set(candidates.map(({ name }) => name));
  const covers = createScopeFilter(options.ignore, repository);
  const scanned = entries.filter(({ name, source }) => names.has(name) || covers(source));
  await preloadRecorded(scanning.commits, scanned);
  const results = await pLimit(CHARTS_AT_ONCE).map(scanned, (entry) =>
    readPinned(scanning, entry, overlayFor(found, entry.name, env)),
  );
  const appCharts: DeclaredAppChart[] = results.flatMap(({ declared }) => declared ?? []);

  const pinned = new Set(entries.map(({ name }) => name));
  const everywhere = candidatesIn([...found.candidates, ...found.outside], env);
  const known = new Set(everywhere.map(({ name }) => name));
  const problems = [
    ...found.problems,
    ...results.flatMap((result) => result.problems),
    ...checkNamingPolicy(options, scanned),
    ...checkOnePerName(candidates, env),
    ...checkNames(appCharts),
    ...checkOverlays(found, env, pinned),
    // Its AppChart would count as gone.
    ...candidates.flatMap(({ name, written }) =>
      name ? [] : [error('name', withWayOut('this spec has no metadata.name', 'add one'), written?.placeOf(NAME))],
    ),
  ];
  if (found.candidates.length + scanned.length === 0 && !hasErrors(problems) && !options.allowEmpty) {
    problems.push(emptyScanError(found));
  }
  const unpinned = [...names].filter((name) => !pinned.has(name)).sort();
  const lingering = scanned.map(({ name }) => name).filter((name) => !known.has(name));
  const newOverlays = scanned
    .filter(
      ({ name }, index) => known.has(name) && !isSameOverlay(results[index]?.overlay, overlayFor(found, name, env)),
    )
    .map(({ name }) => name);
  const notes = [
    unpinned.length > 0 &&
      withWayOut(
        `never promoted to ${env}, and so left out: ${listSome(unpinned, 20)}`,
        `chartsync promote --to ${env} adds them`,
      ),
    lingering.length > 0 &&
      withWayOut(
        `no longer in the work tree for ${env}, and still pinned: ${listSome(lingering, 20)}`,
        `to retire one, run chartsync promote NAME --to ${env} --remove`,
      ),
    newOverlays.length > 0 &&
      withWayOut(
        `not as promoted to ${env}, and so not applied: the overlay of ${listSome(newOverlays, 20)}`,
        `chartsync promote NAME --to ${env} --overlay-only takes one`,
      ),
  ];
  const applied = new Set(scanned.map(({ name }) => name));
  return {
    appCharts: appCharts.sort(byText(({ name }) => name)),
    problems: sortProblems(problems),
    visited: new Set(found.paths),
    leftOut: new Set([...known, ...pinned].filter((name) => !applied.has(name))),
    notes: notes.filter((note) => note !== false),
  };
}

/** What `options.env` is to have: what the lock records if it is pinned, and else what the work tree declares. */
export async function scanEnvironment(scanning: ScanContext): Promise<EnvironmentScan> {
  const { repository, options, remote } = scanning;
  if (options.env && isPinned(repository.environments, options.env)) return scanPinned(scanning, options.env);
  return { ...(await scan(repository, options, remote)), leftOut: new Set(), notes: [] };
}
