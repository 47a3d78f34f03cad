// Whether an app runs what its AppChart points at, or is behind. This needs no Helm.

import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { readAllDefaults, readDefaults } from '../kube/chart-values.ts';
import { type Data, isMap, mapAt } from '../lib/data.ts';
import { memoized } from '../lib/memo.ts';
import type { AppChartSpec } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import { type AppFacts, type ChartVersion, type HelmRelease, isAtLeast } from '../model/evidence.ts';
import { CHART_VERSION, versionNamedBy } from '../model/location.ts';
import { pick } from '../model/records.ts';
import type { Verdict } from '../model/verdict.ts';
import { VALUE_KEYS } from './release.ts';

/** What an AppChart points at, as far as that is known. */
export interface Expected extends Partial<ChartVersion> {
  values: Record<string, string>;
  /** The chart's values.yaml. */
  defaults?: Data;
  files?: Chart['files'];
  /** Set when this version was overwritten: the time, and the defaults that it has since, with its subcharts'. */
  overwrite?: { time: number; defaults?: Data };
}

/** Epinio lints a chart before it deploys it, which merges the chart's defaults into each map of values that it passes. */
function hasValues(release: HelmRelease, { values, defaults = release.defaults }: Expected): boolean {
  const [deployed, own] = [mapAt(release.values, 'chartConfig'), mapAt(defaults, 'chartConfig')];
  const passed = pick(deployed, (key) => Object.hasOwn(values, key) || !isDeepStrictEqual(deployed[key], own[key]));
  return isDeepStrictEqual({ ...passed }, { ...values });
}

/** Of a file as a release stores it, in base64. */
export const hashStoredFile = (encoded: string) => createHash('sha1').update(encoded).digest('base64');

const hashFile = memoized((bytes: Buffer) => hashStoredFile(bytes.toString('base64')));

const isTemplate = (path: string) => path.startsWith('templates/');

/** An overwrite leaves the version as it is. This also notices one that the chart's own host made. */
function hasContent({ files: stored }: HelmRelease, { files }: Expected): boolean {
  if (!files || stored.size === 0) return true;
  const isSame = ([path, hash]: [string, string]) => {
    const bytes = files.get(path);
    return bytes ? hashFile(bytes) === hash : !isTemplate(path);
  };
  return [...stored].every(isSame) && [...files.keys()].filter(isTemplate).every((path) => stored.has(path));
}

/** The time of an overwrite is on record only to the second. */
const SECOND_MS = 1000;

/** A release stores no subcharts, so only the time tells that it lacks a change to those. */
function predatesOverwrite({ deployedAt = 0 }: HelmRelease, { overwrite }: Expected): boolean {
  return overwrite !== undefined && deployedAt < overwrite.time + SECOND_MS;
}

/** Without what Helm adds or drops when it merges values: globals in subcharts, nulls and empty maps. */
function listLeaves(values: Data, path: readonly string[] = []): string[] {
  return Object.entries(values).flatMap(([key, value]) => {
    const isAdded = path.length > 0 ? key === 'global' : VALUE_KEYS.some((each) => each === key);
    if (isAdded || value === null) return [];
    return isMap(value) ? listLeaves(value, [...path, key]) : [JSON.stringify([path, key, value])];
  });
}

/** While the version stays the same, Epinio deploys with the defaults of the last release. */
export function keepsOldDefaults(release: HelmRelease, { overwrite }: Expected): boolean {
  if (!overwrite?.defaults) return overwrite !== undefined;
  return !isDeepStrictEqual(listLeaves(release.defaults).sort(), listLeaves(overwrite.defaults).sort());
}

/** Without the chart, the version is the one that the location names. */
export function buildExpected(
  spec: AppChartSpec,
  chart?: Pick<Chart, 'metadata'> & Partial<Chart>,
  overwrittenAt?: number,
): Expected {
  const { metadata, files } = chart ?? {};
  return {
    chart: metadata?.name,
    version: metadata?.version ?? versionNamedBy(spec),
    values: spec.values,
    defaults: files?.has('values.yaml') ? readDefaults(files) : undefined,
    files,
    overwrite: overwrittenAt
      ? { time: overwrittenAt, defaults: metadata && files && readAllDefaults({ metadata, files }) }
      : undefined,
  };
}

const bare = (version: string) => version.replace(/^v/, '').replaceAll('_', '+');

/** Helm cuts a label at 63 characters, and with it the version. */
export function versionInLabel(label = ''): ChartVersion | undefined {
  const [, chart, version] = new RegExp(`^(?=.{1,61}$)(.+?)-(${CHART_VERSION})$`).exec(label) ?? [];
  return chart && version ? { chart, version: version.replaceAll('_', '+') } : undefined;
}

export function findAppState(
  facts: AppFacts,
  expected: Expected,
): Pick<Verdict, 'state' | 'deployed' | 'hasOtherContent' | 'hasOldDefaults'> {
  const { release, level, chartLabel } = facts;
  const deployed = release ? { chart: release.chart, version: release.version } : versionInLabel(chartLabel);
  if (!deployed) return { state: isAtLeast(level, 'releases') && !facts.isUnreadable ? 'not-deployed' : 'unknown' };
  const isBehind =
    (release && !hasValues(release, expected)) ||
    (expected.version && bare(expected.version) !== bare(deployed.version)) ||
    (expected.chart && expected.chart !== deployed.chart);
  if (isBehind) return { deployed, state: 'behind' };
  if (release && (!hasContent(release, expected) || predatesOverwrite(release, expected))) {
    return { deployed, state: 'behind', hasOtherContent: true };
  }
  const state = expected.version ? 'current' : 'unknown';
  return { deployed, state, hasOldDefaults: release && keepsOldDefaults(release, expected) };
}

const APPS_AT_ONCE = 20;

/** Releases are large, so only those of one chunk are held at a time. */
export async function mapInChunks<App, Facts, T>(
  apps: readonly App[],
  read: (chunk: readonly App[]) => Promise<Facts[]>,
  keep: (facts: Facts, app: App) => T,
): Promise<T[]> {
  const kept: T[] = [];
  for (let start = 0; start < apps.length; start += APPS_AT_ONCE) {
    const chunk = apps.slice(start, start + APPS_AT_ONCE);
    kept.push(...(await read(chunk)).map((facts, index) => keep(facts, chunk[index] as App)));
  }
  return kept;
}
