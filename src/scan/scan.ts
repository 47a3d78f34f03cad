import pLimit from 'p-limit';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { isInside } from '../lib/paths.ts';
import type { DeclaredAppChart } from '../model/appchart.ts';
import { error, hasErrors, type Problem, sortProblems, withWayOut } from '../model/problem.ts';
import { byText } from '../model/records.ts';
import { isPinned, type Repository } from '../model/repository.ts';
import type { Options } from '../options/table.ts';
import { CHARTS_AT_ONCE, checkNames, readCandidate } from './declare.ts';
import { checkBases } from './overlay.ts';
import { candidatesIn, overlayFor, type RepositorySurvey, type SpecCandidate, survey } from './survey.ts';
import { appliesIn } from './written-spec.ts';

export interface Scan {
  appCharts: DeclaredAppChart[];
  problems: Problem[];
  /** The chart folders and YAML files that the scan came to. Absolute. */
  visited: ReadonlySet<string>;
}

export function nothingFound({ repository: { directory }, paths, reader }: RepositorySurvey): Problem {
  const advice = paths.some((path) => reader.isLibrary(path))
    ? 'a library chart is published only inside the charts that use it, so scan a folder that holds those too'
    : 'check the path, or pass --allow-empty if it is meant to be empty';
  return error('empty', withWayOut(`found no application chart and no AppChart spec in ${directory}`, advice));
}

/** The overlays of the environment that have neither a candidate there nor one of the `pinned` names as their base. */
export function checkOverlays(found: RepositorySurvey, environment: string, pinned: Iterable<string> = []): Problem[] {
  if (found.unreadSpecs.length > 0) return [];
  const names = candidatesIn([...found.candidates, ...found.outside], environment).map(({ name }) => name);
  const overlays = found.overlays.filter((overlay) => appliesIn(overlay, environment));
  return checkBases(overlays, new Set([...names, ...pinned]), environment);
}

/** Reads what the work tree declares for `options.env`, with every problem that it has. It does not look at the lock. */
export async function scan(
  repository: Repository,
  options: Pick<Options, 'ignore' | 'namespace' | 'inUse' | 'skipRules' | 'allowEmpty' | 'env'>,
  remote: Pick<RemoteCharts, 'dependency'>,
): Promise<Scan> {
  const { env } = options;
  const { environments } = repository;
  const found = survey(repository, options, remote);
  const overlayOf = ({ name, source }: SpecCandidate) =>
    found.unreadSpecs.some((file) => isInside(source, file)) ? undefined : overlayFor(found, name, env);
  const results = await pLimit(CHARTS_AT_ONCE).map(candidatesIn(found.candidates, env), (candidate) =>
    readCandidate(found, candidate, overlayOf(candidate), options),
  );
  const appCharts = results.flatMap(({ declared }) => declared ?? []);
  const problems = [
    ...found.problems,
    ...results.flatMap((result) => result.problems),
    // Two environments may each have a spec of their own under one name.
    ...(env || !environments ? checkNames(appCharts) : []),
    ...(env && !isPinned(environments, env) ? checkOverlays(found, env) : []),
  ];
  if (found.candidates.length === 0 && !hasErrors(problems) && !options.allowEmpty) {
    problems.push(nothingFound(found));
  }
  return {
    appCharts: appCharts.sort(byText(({ name }) => name)),
    problems: sortProblems(problems),
    visited: new Set([...found.paths, ...results.flatMap(({ chartFolder }) => chartFolder ?? [])]),
  };
}
