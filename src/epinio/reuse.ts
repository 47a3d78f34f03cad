// With Helm's reuse-values, the old chart's defaults take the place of the new values.yaml, and old values stay set.
import { isDeepStrictEqual } from 'node:util';
import { splitFiles } from '../chart/content.ts';
import { metadataOf } from '../chart/metadata.ts';
import { asYaml, readData } from '../kube/objects.ts';
import { at, type Data, isMap, mapAt, mapValues } from '../lib/data.ts';
import { createMemo } from '../lib/memo.ts';
import type { App } from '../model/appchart.ts';
import { type Chart, withFiles } from '../model/chart.ts';
import type { EpinioClasses } from '../model/cluster.ts';
import { FIRST_WITH_FRESH_VALUES, isKnownOlder } from '../model/epinio-version.ts';
import type { AppFacts, ChartVersion, HelmRelease } from '../model/evidence.ts';
import { ProblemError } from '../model/problem.ts';
import { pick } from '../model/records.ts';
import { type Deploy, deployOf, type Side } from './deploy.ts';
import type { Deployed } from './deployed.ts';
import { type Release, VALUE_KEYS } from './release.ts';

/** The new AppChart, as an app that is deployed already gets it. */
export interface Reuse extends Side {
  /** False when it depends on Epinio's version, which is not known. */
  isCertain: boolean;
}

export function overlay(base: Data, top: Data): Data {
  const merged = (value: unknown, key: string) => (isMap(value) ? overlay(mapAt(base, key), value) : value);
  return { ...base, ...mapValues(top, merged) };
}

/** With those of its subcharts, as a release stores them. */
export function defaultsOf({ metadata, files }: Chart): Data {
  const inherited = [...splitFiles(files).folders.values()].flatMap((inside) => {
    const subchart = { metadata: metadataOf(inside), files: inside };
    const defaults = defaultsOf(subchart);
    return (metadata.dependencies ?? [])
      .filter(({ name }) => name === subchart.metadata.name && Object.keys(defaults).length > 0)
      .map(({ name, alias }) => [alias ?? name, defaults]);
  });
  return overlay(Object.fromEntries(inherited), readData(files.get('values.yaml') ?? Buffer.alloc(0), 'values.yaml'));
}

function withOldDefaults(before: Chart, after: Chart): Chart {
  try {
    const defaults = defaultsOf(before);
    if (isDeepStrictEqual(defaults, defaultsOf(after))) return after;
    return withFiles(after, [['values.yaml', asYaml(defaults)]]);
  } catch (thrown) {
    // The plain renders report a values.yaml that does not parse.
    if (thrown instanceof ProblemError) return after;
    throw thrown;
  }
}

/** `values` is the AppChart's, as it was at the last deploy. */
export function reusesValues(
  deployed: ChartVersion & { values: Data },
  { chart, spec }: Side,
  epinioVersion: string | undefined,
): 'yes' | 'perhaps' | 'no' {
  const isSame = isDeepStrictEqual(
    [deployed.chart, deployed.version, { ...deployed.values }],
    [chart.metadata.name, chart.metadata.version, { ...spec.values }],
  );
  if (isSame || isKnownOlder(epinioVersion, FIRST_WITH_FRESH_VALUES)) return 'yes';
  // An older Epinio cannot deploy from an OCI registry at all.
  return epinioVersion === undefined && !spec.helmRepo.startsWith('oci://') ? 'perhaps' : 'no';
}

/** Undefined where Epinio does not reuse values, or where that makes no difference. */
export function reuseOf(before: Side, after: Side, epinioVersion: string | undefined): Reuse | undefined {
  const { name, version } = before.chart.metadata;
  const reuses = reusesValues({ chart: name, version, values: before.spec.values }, after, epinioVersion);
  if (reuses === 'no') return undefined;
  const isCertain = reuses === 'yes';

  const chart = withOldDefaults(before.chart, after.chart);
  const keepsValues = Object.keys(before.spec.values).some((key) => at(after.spec.values, key) === undefined);
  if (chart === after.chart && !keepsValues) return undefined;
  return { chart, spec: { ...after.spec, values: { ...before.spec.values, ...after.spec.values } }, isCertain };
}

// The deploy that takes an app from what it runs to one side of a change, with the values that Helm reuses.

export interface NextDeploy {
  /** With none of the old release's values. */
  fresh: Deploy;
  /** With them, where Epinio may reuse them and that makes a difference. */
  reused?: Deploy & { isCertain: boolean };
}

export type NextDeploys = (app: App, facts: AppFacts, deployed: Deployed) => NextDeploy;

/** A default such as `userConfig: {}` stays, emptied, since templates rely on it for an app that has no settings. */
function withoutEpinios(values: Data, defaults: Data): Data {
  const emptied = VALUE_KEYS.filter((key) => isMap(defaults[key])).map((key) => [key, {}]);
  return { ...pick(values, (key) => !VALUE_KEYS.some((each) => each === key)), ...Object.fromEntries(emptied) };
}

function hasDefaults(chart: Chart, defaults: Data): boolean {
  try {
    return isDeepStrictEqual(defaultsOf(chart), defaults);
  } catch (thrown) {
    // The render reports a values.yaml that does not parse.
    if (thrown instanceof ProblemError) return true;
    throw thrown;
  }
}

export function nextDeploysTo(side: Side, epinioVersion: string | undefined, classes?: EpinioClasses): NextDeploys {
  const charts = createMemo<Chart>();
  const reuses = new Map<Chart, Reuse | undefined>();

  /** Epinio's own keys hold the environment and differ for each app, so they go in the values and not in the chart. */
  function fromRelease(fresh: Deploy, last: HelmRelease): NextDeploy['reused'] {
    const answer = reusesValues({ ...last, values: mapAt(last.values, 'chartConfig') }, side, epinioVersion);
    if (answer === 'no') return undefined;
    const old = overlay(last.defaults, last.values);
    const defaults = withoutEpinios(old, last.defaults);
    const chart = charts([defaults], () =>
      hasDefaults(side.chart, defaults) ? side.chart : withFiles(side.chart, [['values.yaml', asYaml(defaults)]]),
    );
    const merged = VALUE_KEYS.map((key) => [key, overlay(mapAt(old, key), { ...fresh.release[key] })]);
    const release: Release = { ...fresh.release, ...Object.fromEntries(merged) };
    const isSame = chart === side.chart && isDeepStrictEqual(release, fresh.release);
    return isSame ? undefined : { chart, release, isCertain: answer === 'yes' };
  }

  function fromChart({ release }: Deploy, old: Side): NextDeploy['reused'] {
    if (!reuses.has(old.chart)) reuses.set(old.chart, reuseOf(old, side, epinioVersion));
    const reuse = reuses.get(old.chart);
    return (
      reuse && {
        chart: reuse.chart,
        release: { ...release, chartConfig: reuse.spec.values },
        isCertain: reuse.isCertain,
      }
    );
  }

  return (app, facts, deployed) => {
    const fresh = deployOf(app, side, facts, classes);
    switch (deployed.from) {
      case 'release':
        return { fresh, reused: fromRelease(fresh, deployed.release) };
      case 'chart':
        return { fresh, reused: fromChart(fresh, deployed.side) };
      case 'nothing':
        return { fresh: { ...fresh, release: { ...fresh.release, isUpgrade: false } } };
      case 'unknown':
        return { fresh };
    }
  };
}
