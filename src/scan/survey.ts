import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { textAt } from '../lib/data.ts';
import { isInside, sourcePath } from '../lib/paths.ts';
import { error, type Problem, warning, withWayOut } from '../model/problem.ts';
import { groupBy } from '../model/records.ts';
import { isPinned, type Repository } from '../model/repository.ts';
import type { Options } from '../options/table.ts';
import { DISK } from '../repository/files.ts';
import { type ChartReader, createChartReader } from './source-charts.ts';
import { readSpecDocuments } from './spec-documents.ts';
import { walk } from './walk.ts';
import {
  appliesIn,
  checkEnvironments,
  claimedFolder,
  includedGlobs,
  isOverlay,
  type WrittenSpec,
  withOverlay,
} from './written-spec.ts';

/** What may become an AppChart: a spec, or a chart folder that no spec claims. */
export interface SpecCandidate {
  name: string;
  source: string;
  written?: WrittenSpec;
}

/** What a folder holds, with no chart read and no spec validated yet. */
export interface RepositorySurvey {
  repository: Repository;
  /** Those in the scanned folder. */
  candidates: SpecCandidate[];
  /** The overlays of an environment count wherever they lie, so that a narrower path gives the same AppCharts. */
  overlays: WrittenSpec[];
  /** Where there are environments, the candidates that lie outside the scanned folder. */
  outside: SpecCandidate[];
  /** The chart folders and YAML files in the scanned folder. Absolute. */
  paths: string[];
  problems: Problem[];
  /** Files that were meant as specs and could not be read. A chart or an overlay may only seem to have no spec. */
  unreadSpecs: string[];
  reader: ChartReader;
}

export function candidatesIn(candidates: SpecCandidate[], environment: string | undefined): SpecCandidate[] {
  return candidates.filter(({ written }) => !written || appliesIn(written, environment));
}

export function overlayFor({ overlays }: RepositorySurvey, name: string, environment: string | undefined) {
  return overlays.find((overlay) => overlay.name === name && appliesIn(overlay, environment));
}

/** A chart that a spec claims in one environment is not published under its folder's name in another. */
function claimedFolders(specs: WrittenSpec[], overlays: WrittenSpec[], repository: Repository): Set<string> {
  const overlaysByName = groupBy(overlays, ({ name }) => name);
  const variants = specs.flatMap((spec) => [
    spec,
    ...(overlaysByName.get(spec.name) ?? []).map((one) => withOverlay(spec, one)),
  ]);
  const pushed = variants.filter(({ value }) => !textAt(value, 'spec', 'helmChart'));
  return new Set(pushed.map((spec) => claimedFolder(spec, repository)));
}

function checkIgnored(path: string, repository: Repository, env: string | undefined): Problem[] {
  const isChart = basename(path) === 'Chart.yaml';
  const documents = isChart ? [] : readSpecDocuments(path, { ...repository, files: DISK }).documents;
  if (!isChart && documents.length === 0) return [];
  const place = { file: sourcePath(repository.root, path) };
  // A spec that is left out changes nothing. Without its overlay, an environment would get the values of the others.
  const isNeeded = (written: WrittenSpec) => isOverlay(written) && appliesIn(written, env);
  if (!isPinned(repository.environments, env) && documents.some(isNeeded)) {
    const fact = `git ignores this file, so ${env} would be applied without the overlay in it`;
    return [error('git-ignored', withWayOut(fact, 'commit it, or delete it, or leave it out with --ignore'), place)];
  }
  const message = withWayOut(
    `git ignores this file, so the ${isChart ? 'chart' : 'spec'} in it is left out`,
    'to publish it, commit it',
  );
  return [warning('git-ignored', message, place)];
}

/**
 * The files in folders that git ignores which hold an overlay that the environment would otherwise lack. Such folders
 * often hold copies of the repository's own files, so nothing else in them is reported.
 */
function findIgnoredOverlays(
  folders: string[],
  repository: Repository,
  { ignore, env }: Pick<Options, 'ignore'> & { env?: string },
  seen: WrittenSpec[],
): string[] {
  if (!env || isPinned(repository.environments, env)) return [];
  const isCheckout = (path: string) => existsSync(join(path, '.git'));
  const onDisk = { ...repository, files: { ...DISK, isIgnored: isCheckout } };
  const isOverlayHere = (written: WrittenSpec) => isOverlay(written) && appliesIn(written, env);
  const names = new Set(seen.filter(isOverlayHere).map(({ name }) => name));
  return folders
    .filter((folder) => !isCheckout(folder))
    .flatMap((directory) => walk({ ...onDisk, directory }, ignore).yamlFiles)
    .filter((path) =>
      readSpecDocuments(path, onDisk).documents.some((one) => isOverlayHere(one) && !names.has(one.name)),
    );
}

export function survey(
  repository: Repository,
  { ignore, env }: Pick<Options, 'ignore'> & { env?: string },
  remote: Pick<RemoteCharts, 'dependency'>,
): RepositorySurvey {
  const { root, directory, environments } = repository;
  const scanned = walk(repository, ignore);
  const isNarrow = environments !== undefined && environments.folder !== directory;
  const whole = isNarrow ? walk({ ...repository, directory: environments.folder }, ignore) : undefined;
  const withOutside = (list: 'yamlFiles' | 'ignoredYamlFiles' | 'ignoredFolders' | 'chartFolders') => [
    ...scanned[list],
    ...(whole?.[list].filter((path) => !isInside(directory, path)) ?? []),
  ];
  const yamlFiles = withOutside('yamlFiles');
  repository.files.preload([...yamlFiles, ...withOutside('chartFolders')]);
  const files = yamlFiles.map((path) => ({ path, ...readSpecDocuments(path, repository) }));
  const documents = files.flatMap((file) => file.documents);
  const specs = documents.filter((written) => !isOverlay(written));
  const overlays = documents.filter(isOverlay);
  const claimed = claimedFolders(specs, overlays, repository);
  const including = [...specs, ...overlays].filter((written) => includedGlobs(written).length > 0);
  const reader = createChartReader(repository, remote, (folder) =>
    including.filter((written) => claimedFolder(written, repository) === folder).flatMap(includedGlobs),
  );
  const all: SpecCandidate[] = [
    ...specs.map((written) => ({ name: written.name, source: written.source, written })),
    ...withOutside('chartFolders')
      .filter((folder) => !claimed.has(folder) && !reader.isLibrary(folder))
      .map((folder) => ({
        name: folder === root ? repository.name : basename(folder),
        source: sourcePath(root, folder),
      })),
  ];
  const fileProblems = files.flatMap(({ path, problems, hidesOverlay }) =>
    hidesOverlay || isInside(directory, path) ? problems : [],
  );
  const ignoredFiles = [
    ...withOutside('ignoredYamlFiles'),
    ...findIgnoredOverlays(withOutside('ignoredFolders'), repository, { ignore, env }, overlays),
  ];
  const isScanned = ({ source }: Pick<SpecCandidate, 'source'>) => isInside(repository.scope, source);
  return {
    repository,
    candidates: all.filter(isScanned),
    outside: all.filter((candidate) => !isScanned(candidate)),
    overlays,
    paths: [...scanned.chartFolders, ...scanned.yamlFiles],
    unreadSpecs: fileProblems.flatMap(({ severity, file }) => (severity === 'error' && file ? [file] : [])),
    problems: [
      ...scanned.problems,
      ...fileProblems,
      ...ignoredFiles.flatMap((path) => checkIgnored(path, repository, env)),
      ...checkEnvironments([...specs.filter(isScanned), ...overlays], environments),
    ],
    reader,
  };
}
