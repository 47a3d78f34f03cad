import pLimit from 'p-limit';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { textAt } from '../lib/data.ts';
import type { DeclaredAppChart } from '../model/appchart.ts';
import { isPinned, LOCK_FILE } from '../model/environments.ts';
import { describePlace, error, hasErrors, type Problem, sortProblems } from '../model/problem.ts';
import { sentenceOf } from '../model/reason.ts';
import { byText, groupBy } from '../model/records.ts';
import type { Repository } from '../model/repository.ts';
import { some } from '../model/wording.ts';
import type { Options } from '../options/table.ts';
import type { Commits } from '../repository/commits.ts';
import { checkNames, exactVersionOf } from './declare.ts';
import { coverage } from './ignore.ts';
import { type LockEntry, readLock } from './lock.ts';
import { CHARTS_AT_ONCE } from './read-candidate.ts';
import { type Rebuilt, rebuild } from './rebuild.ts';
import { checkOverlays, nothingFound, type Scan, scan } from './scan.ts';
import { type Candidate, candidatesIn, overlayFor, survey } from './survey.ts';
import { NAME, type WrittenSpec } from './written-spec.ts';

export interface Scanning {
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

/** What the lock records of a chart. An external chart's version is the spec's own, which an overlay may replace. */
export function contentOf({ declared, written }: Rebuilt): Pick<LockEntry, 'version' | 'digest'> {
  if (declared?.chart) return { version: declared.chart.metadata.version, digest: declared.chart.digest };
  const field = (name: string) => textAt(written?.value, 'spec', name);
  return { version: exactVersionOf({ helmChart: field('helmChart'), helmRepo: field('helmRepo') }) };
}

function describeMismatch(entry: LockEntry, rebuilt: Rebuilt): string | undefined {
  const { version, digest } = contentOf(rebuilt);
  const at = `at ${entry.commit.slice(0, 7)}`;
  if (version !== entry.version) {
    const fact = `its version ${at} is ${version ?? 'not fixed'}, and the lock says ${entry.version ?? 'none'}`;
    return `${fact}; change the lock with chartsync promote, not by hand`;
  }
  if (digest === entry.digest) return undefined;
  const causes = 'the lock was edited, an overlay names another chart, or a remote dependency has changed';
  return `its chart ${at} does not match the recorded digest, so ${causes}; undo that, or promote it again`;
}

/** Rebuilds what an entry records. Warnings about the commit are dropped, since nobody can fix them there. */
export async function readPinned(
  scanning: Scanning,
  entry: LockEntry,
  overlay: WrittenSpec | undefined,
  subject = `${entry.name} is pinned in ${entry.environment}`,
): Promise<Rebuilt> {
  const refuse = (message: string) => error('pin', `${subject}, but ${message}`, entry.place);
  const { value: rebuilt, failure } = await rebuild(scanning, entry, overlay);
  if (failure) return { problems: [refuse(sentenceOf({ wayOut: 'promote it again', ...failure }))] };
  const { declared, overlayProblems = [] } = rebuilt;
  const problems = rebuilt.problems.flatMap((problem) => {
    if (overlayProblems.includes(problem)) return [problem];
    if (problem.severity !== 'error') return [];
    return [refuse(`${describePlace(problem)} at ${entry.commit.slice(0, 7)} has an error: ${problem.message}`)];
  });
  if (!declared || hasErrors(problems)) return { problems };
  const chart = (entry.digest && (await declared.chart?.withDigest(entry.digest))) || declared.chart;
  const mismatch = describeMismatch(entry, { ...rebuilt, declared: { ...declared, chart } });
  if (mismatch) return { problems: [refuse(mismatch)] };
  return { ...rebuilt, declared: { ...declared, chart, pinnedAt: entry.commit }, problems };
}

/** The lock has one entry for each name. This also finds an overlay whose annotation is missing or misspelt. */
export function checkOnePerName(candidates: Candidate[], environment: string): Problem[] {
  const placeOf = ({ written, source }: Candidate) => written?.placeOf(NAME) ?? { file: source };
  return [...groupBy(candidates, ({ name }) => name)].flatMap(([name, [first, ...others]]) =>
    others.map((other) => {
      const places = [first ?? other, other].map((each) => describePlace(placeOf(each))).join(' and ');
      const fact = `the AppChart ${name} is declared by both ${places}, and ${environment} pins one of each name`;
      return error('duplicate-name', `${fact}; rename one, or make it an overlay`, placeOf(other));
    }),
  );
}

/** Of the work tree this reads only names and overlays, so a chart that is broken there stops no rollback. */
async function scanPinned(scanning: Scanning, env: string): Promise<EnvironmentScan> {
  const { repository, options, remote } = scanning;
  const entries = readLock(repository).filter(({ environment }) => environment === env);
  const found = survey(repository, options, remote);
  const candidates = candidatesIn(found.candidates, env);
  const names = new Set(candidates.map(({ name }) => name));
  const covers = coverage(options.ignore, repository);
  const scanned = entries.filter(({ name, source }) => names.has(name) || covers(source));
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
    ...checkOnePerName(candidates, env),
    ...checkNames(appCharts),
    ...checkOverlays(found, env, pinned),
    // Its AppChart would count as gone.
    ...candidates.flatMap(({ name, written }) =>
      name ? [] : [error('name', 'this spec has no metadata.name; add one', written?.placeOf(NAME))],
    ),
  ];
  if (found.candidates.length + scanned.length === 0 && !hasErrors(problems) && !options.allowEmpty) {
    problems.push(nothingFound(found));
  }
  const unpinned = [...names].filter((name) => !pinned.has(name)).sort();
  const lingering = scanned.map(({ name }) => name).filter((name) => !known.has(name));
  const notes = [
    unpinned.length > 0 &&
      `never promoted to ${env}, and so left out: ${some(unpinned, 20)}; chartsync promote --to ${env} adds them`,
    lingering.length > 0 &&
      `no longer in the work tree for ${env}, and still pinned: ${some(lingering, 20)}; to retire one, delete its entry from ${LOCK_FILE}`,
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
export async function scanEnvironment(scanning: Scanning): Promise<EnvironmentScan> {
  const { repository, options, remote } = scanning;
  if (options.env && isPinned(repository.environments, options.env)) return scanPinned(scanning, options.env);
  return { ...(await scan(repository, options, remote)), leftOut: new Set(), notes: [] };
}
