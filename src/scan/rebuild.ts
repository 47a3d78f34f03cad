import { join } from 'node:path';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { textAt } from '../lib/data.ts';
import { isInside, sourcePath } from '../lib/paths.ts';
import { failed, type Result } from '../model/reason.ts';
import { isYamlName, type Repository } from '../model/repository.ts';
import type { Options } from '../options/table.ts';
import type { Commits } from '../repository/commits.ts';
import { holdsChart } from '../repository/files.ts';
import type { LockEntry } from './lock.ts';
import { type ReadCandidate, readCandidate } from './scan.ts';
import { type ChartReader, createChartReader } from './source-charts.ts';
import { readSpecDocuments } from './spec-documents.ts';
import type { SpecCandidate } from './survey.ts';
import { appliesIn, claimedFolder, isOverlay, type WrittenSpec } from './written-spec.ts';

/** An AppChart as a lock or a mark records it. */
export interface RecordedAppChart {
  /** As the spec gives it, without what the `versioned` policy adds. */
  name: string;
  commit: string;
  source: string;
  /** Tells apart the specs of one file that have the same name. */
  version?: string;
}

export interface RebuiltAppChart extends ReadCandidate {
  /** The spec at that commit, before the overlay. */
  written?: WrittenSpec;
}

function findCandidates(repository: Repository, { name, source }: RecordedAppChart, env?: string): SpecCandidate[] {
  const path = join(repository.root, source);
  if (!isInside('.', source)) return [];
  // The spec that claims such a chart may have been left out with --ignore.
  if (!isYamlName(source)) return holdsChart(path, repository.files) ? [{ name, source }] : [];
  return readSpecDocuments(path, repository)
    .documents.filter((written) => written.name === name && !isOverlay(written) && appliesIn(written, env))
    .map((written) => ({ name, source, written }));
}

/** Only for speed: reads the specs, overlays and charts of many commits with a few calls of git. */
export async function preloadRecorded(commits: Commits, entries: readonly LockEntry[]): Promise<void> {
  const overlays = entries.flatMap(({ overlay }) => (typeof overlay === 'object' ? [overlay] : []));
  commits.preload([...entries, ...overlays].map(({ commit, source }) => ({ commit, path: source })));
  const folders: { commit: string; path: string }[] = [];
  for (const entry of entries) {
    const { value: repository } = await commits.open(entry.commit);
    if (!repository) continue;
    for (const { written } of findCandidates(repository, entry, entry.environment)) {
      if (!written || textAt(written.value, 'spec', 'helmChart')) continue;
      folders.push({ commit: entry.commit, path: sourcePath(repository.root, claimedFolder(written, repository)) });
    }
  }
  commits.preload(folders);
}

/** One for each commit, so that each chart of it is read once. */
const readers = new WeakMap<Repository, ChartReader>();

/** Reads one AppChart as its commit declared it. The caller compares the chart's digest with the recorded one. */
export async function rebuild(
  {
    commits,
    remote,
    options,
  }: {
    commits: Commits;
    remote: Pick<RemoteCharts, 'dependency'>;
    options: Pick<Options, 'namespace' | 'inUse' | 'skipRules' | 'env'>;
  },
  recorded: RecordedAppChart,
  overlay?: WrittenSpec,
): Promise<Result<RebuiltAppChart>> {
  const opened = await commits.open(recorded.commit);
  if (opened.failure) return opened;
  const repository = opened.value;
  const reader = readers.get(repository) ?? createChartReader(repository, remote);
  readers.set(repository, reader);
  const results: RebuiltAppChart[] = [];
  for (const candidate of findCandidates(repository, recorded, options.env)) {
    results.push({
      ...(await readCandidate({ repository, reader }, candidate, overlay, options)),
      written: candidate.written,
    });
  }
  const value = results.find(({ declared }) => declared?.chart?.metadata.version === recorded.version) ?? results[0];
  if (value) return { value };
  const where = options.env ? ` for ${options.env}` : '';
  return failed(
    'not-at-commit',
    `at ${recorded.commit.slice(0, 7)}, ${recorded.source} declares no ${recorded.name}${where}`,
  );
}
