// Turns the specs and chart folders that the survey found into the AppCharts that they declare.

import { join, posix } from 'node:path';
import pLimit from 'p-limit';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { isInside } from '../lib/paths.ts';
import { parseVersion } from '../lib/version-range.ts';
import {
  API_VERSION,
  type DeclaredAppChart,
  hasNoSpec,
  isAppChartName,
  type Location,
  NAME_RULE,
} from '../model/appchart.ts';
import type { SourceChart } from '../model/chart.ts';
import { splitChartReference } from '../model/location.ts';
import { splitMarkLine } from '../model/mark-line.ts';
import { describePlace, error, hasErrors, type Problem, sortProblems, warning, withWayOut } from '../model/problem.ts';
import { byText, groupBy } from '../model/records.ts';
import { isPinned, type Repository } from '../model/repository.ts';
import type { Options } from '../options/table.ts';
import { readSpec, type Spec } from './spec.ts';
import { candidatesIn, overlayFor, type RepositorySurvey, type SpecCandidate, survey } from './survey.ts';
import { appliesIn, checkBases, includedGlobs, type WrittenSpec, withOverlay } from './written-spec.ts';

export function findExactVersion({ helmChart, helmRepo }: Location): string | undefined {
  const version = helmRepo
    ? splitChartReference(helmChart).version
    : /-(v?\d+\.\d+\.\d+[^/?]*)\.(?:tgz|tar\.gz)(?:\?|$)/.exec(helmChart)?.[1];
  return version && parseVersion(version) ? version : undefined;
}

/** The name under the `versioned` policy. An external chart without an exact version has none. */
export function versionedName(name: string, location: Location, chartVersion?: string): string | undefined {
  const suffix = (chartVersion ?? findExactVersion(location))
    ?.toLowerCase()
    .split(/[^a-z0-9]+/)
    .filter(Boolean)
    .join('-');
  return suffix && `${name}-${suffix}`;
}

function buildDeclaration(
  spec: Spec,
  chart: SourceChart | undefined,
  options: Pick<Options, 'inUse' | 'skipRules'>,
): DeclaredAppChart {
  const { chartFolder: _folder, chartPath: _path, inUse = options.inUse, ...rest } = spec;
  const name = inUse === 'versioned' ? versionedName(spec.name, spec.spec, chart?.metadata.version) : undefined;
  // A spec copied from the cluster may still end in marks, which would never read back as its description.
  const { description } = splitMarkLine(spec.spec.description);
  return {
    ...rest,
    spec: { ...spec.spec, description },
    chart,
    version: chart?.metadata.version ?? findExactVersion(spec.spec),
    inUse,
    skippedRules: [...spec.skippedRules, ...options.skipRules],
    ...(name && { name, versionOf: spec.name }),
  };
}

/** For an external spec that has the name of a chart folder. */
function describeHowToPush(external: DeclaredAppChart, folder: DeclaredAppChart): string {
  return posix.dirname(external.source) === folder.source
    ? 'remove helmChart and helmRepo from the spec'
    : `move the spec into ${folder.source} without its helmChart and helmRepo`;
}

export function checkNames(appCharts: readonly DeclaredAppChart[]): Problem[] {
  const twice = [...groupBy(appCharts, ({ name }) => name)].flatMap(([name, [first, ...others]]) =>
    others.map((other) => {
      const places = [first, other].map((each) => describePlace(each?.place ?? {})).join(' and ');
      const advice =
        first?.spec.helmChart && hasNoSpec(other) ? `, or, to push the chart, ${describeHowToPush(first, other)}` : '';
      return error(
        'duplicate-name',
        withWayOut(`the AppChart ${name} is declared by both ${places}`, `rename one${advice}`),
        other.place,
      );
    }),
  );
  const tooLong = appCharts
    .filter(({ name, versionOf }) => versionOf && isAppChartName(versionOf) && !isAppChartName(name))
    .map(({ place }) =>
      error('name', withWayOut('with its version added, the name has over 253 characters', 'shorten it'), place),
    );
  return [...twice, ...tooLong];
}

/** Enough to overlap downloads of dependencies, and few enough to hold large charts. */
export const CHARTS_AT_ONCE = 3;

export interface ReadCandidate {
  declared?: DeclaredAppChart;
  /** Absolute. Also set when the chart could not be read. */
  chartFolder?: string;
  problems: Problem[];
  /** Those of the problems that the overlay brought. */
  overlayProblems?: Problem[];
}

/** The spec that a chart without one behaves as if it had. */
function impliedSpec({ name, source }: SpecCandidate, { metadata }: SourceChart): WrittenSpec {
  const { description = '' } = metadata;
  const spec = { description, shortDescription: description };
  return {
    name,
    source,
    value: { apiVersion: API_VERSION, kind: 'AppChart', metadata: { name }, spec },
    placeOf: () => ({ file: posix.join(source, 'Chart.yaml') }),
  };
}

function checkImpliedName({ name, source }: SpecCandidate, chart: SourceChart): Problem[] {
  const place = { file: posix.join(source, 'Chart.yaml') };
  if (!isAppChartName(name)) {
    const fact = `the folder's name "${name}" cannot name an AppChart (${NAME_RULE})`;
    return [error('name', withWayOut(fact, 'rename it, or add an appchart.yaml'), place)];
  }
  if (source !== '.' || name === chart.metadata.name) return [];
  const fact = `the AppChart is named ${name} after this checkout's folder, so another checkout may rename it`;
  return [warning('name', withWayOut(fact, 'add an appchart.yaml'), place)];
}

/** Merges and validates the candidate's spec, and reads its chart. */
export async function readCandidate(
  { repository, reader }: Pick<RepositorySurvey, 'repository' | 'reader'>,
  candidate: SpecCandidate,
  overlay: WrittenSpec | undefined,
  options: Pick<Options, 'namespace' | 'inUse' | 'skipRules'>,
): Promise<ReadCandidate> {
  const problems: Problem[] = [];
  let { written } = candidate;
  if (!written) {
    const found = await reader.read(join(repository.root, candidate.source), overlay ? includedGlobs(overlay) : []);
    if (!found.chart) return found;
    problems.push(...checkImpliedName(candidate, found.chart));
    if (hasErrors(problems)) return { problems: [...problems, ...found.problems] };
    written = impliedSpec(candidate, found.chart);
  }
  const { spec, problems: specProblems, overlayProblems } = readSpec(written, repository, options.namespace, overlay);
  const chartFolder = spec?.chartFolder;
  const include = includedGlobs(overlay ? withOverlay(written, overlay) : written);
  const { chart, problems: chartProblems = [] } = chartFolder ? await reader.read(chartFolder, include) : {};
  problems.push(...specProblems, ...chartProblems);
  if (chart?.metadata.type === 'library') {
    const message = withWayOut(
      `${chart.directory} is a library chart, which cannot be deployed`,
      'point the spec at an application chart',
    );
    problems.push(error('library-chart', message, spec?.place));
  }
  const declared = spec && (chart || spec.spec.helmChart) ? buildDeclaration(spec, chart, options) : undefined;
  return { declared, chartFolder, problems, overlayProblems };
}

export interface Scan {
  appCharts: DeclaredAppChart[];
  problems: Problem[];
  /** The chart folders and YAML files that the scan came to. Absolute. */
  visited: ReadonlySet<string>;
}

export function emptyScanError({ repository: { directory }, paths, reader }: RepositorySurvey): Problem {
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
  const findOverlay = ({ name, source }: SpecCandidate) =>
    found.unreadSpecs.some((file) => isInside(source, file)) ? undefined : overlayFor(found, name, env);
  const results = await pLimit(CHARTS_AT_ONCE).map(candidatesIn(found.candidates, env), (candidate) =>
    readCandidate(found, candidate, findOverlay(candidate), options),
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
    problems.push(emptyScanError(found));
  }
  return {
    appCharts: appCharts.sort(byText(({ name }) => name)),
    problems: sortProblems(problems),
    visited: new Set([...found.paths, ...results.flatMap(({ chartFolder }) => chartFolder ?? [])]),
  };
}
