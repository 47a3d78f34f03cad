// The values that Epinio would give an app's next deploy.

import { isDeepStrictEqual } from 'node:util';
import { mergeValues, readAllDefaults, unlessMalformed } from '../kube/chart-values.ts';
import { asYaml, createSharing, type KubeObject, parseManifest, type Share, toObjects } from '../kube/objects.ts';
import { at, type Data, isMap, mapAt, textAt } from '../lib/data.ts';
import { createMemo } from '../lib/memo.ts';
import type { App, AppChartSpec } from '../model/appchart.ts';
import { type Chart, withFiles } from '../model/chart.ts';
import type { EpinioClasses } from '../model/cluster.ts';
import { FIRST_WITH_FRESH_VALUES, isKnownOlder } from '../model/epinio-version.ts';
import { type AppFacts, type ChartVersion, type HelmRelease, isAtLeast } from '../model/evidence.ts';
import { failure, type Gap, note, type Read, type Remark, risk } from '../model/finding.ts';
import { pick } from '../model/records.ts';
import { versionInLabel } from './app-state.ts';
import {
  buildRoutes,
  type EpinioValues,
  plainApp,
  type Release,
  toEnvList,
  typedSettings,
  VALUE_KEYS,
} from './release.ts';

/** An AppChart, before or after a change. */
export interface ChartAndSpec {
  chart: Chart;
  spec: AppChartSpec;
  /** When the chart's version was overwritten, if it was. */
  overwrittenAt?: number;
}

export interface Deploy {
  chart: Chart;
  release: Release;
}

export const SAMPLE_CONFIGURATION = 'sample-configuration';

/** For what a plan does not read. One of each, so that a change in how they are passed on shows. */
const SAMPLES: Partial<EpinioValues> = {
  env: toEnvList({ SAMPLE_VARIABLE: 'sample-value' }),
  configurations: [SAMPLE_CONFIGURATION],
  configpaths: [{ name: SAMPLE_CONFIGURATION, path: SAMPLE_CONFIGURATION }],
  ingress: 'sample-ingress-class',
  gateway: 'sample-gateway-class',
  start: '1700000000123456789',
};

/** Epinio's own chart always sets an issuer, so the last deploy knows better where none can be read. */
function classValues(classes: EpinioClasses | undefined, last: Data): Partial<EpinioValues> {
  if (!classes) return {};
  const tlsIssuer = classes.tlsIssuer || textAt(last, 'tlsIssuer');
  return { ingress: classes.ingress || undefined, gateway: classes.gateway || undefined, tlsIssuer };
}

function dataValues({ environment, instances, configurations }: NonNullable<AppFacts['data']>): Partial<EpinioValues> {
  return {
    ...(environment && { env: toEnvList(environment) }),
    ...(instances !== undefined && { replicaCount: instances }),
    ...(configurations && { configurations: configurations.map(({ name }) => name), configpaths: configurations }),
  };
}

/** Each source replaces the one before: samples, the last deploy, and what Epinio has stored since. */
function epinioValues(app: Pick<App, 'name' | 'routes'>, facts?: AppFacts, classes?: EpinioClasses): EpinioValues {
  const last = mapAt(facts?.release?.values, 'epinio');
  const values = {
    ...plainApp(app.name),
    ...(facts?.release ? pick(last, (_, value) => value !== null) : SAMPLES),
    ...classValues(classes, last),
    ...dataValues(facts?.data ?? {}),
    appName: app.name,
    routes: buildRoutes(app.routes, facts?.certificates ?? []),
  };
  return pick<unknown>(values, (_, value) => value !== undefined) as unknown as EpinioValues;
}

/** An app with no settings, of an AppChart with no values. Whatever it renders holds no secret. */
export function neutralRelease(classes?: EpinioClasses): Release {
  const app = { name: 'neutral-application', routes: ['neutral-route.example.com'] };
  const epinio = epinioValues(app, undefined, classes);
  return { namespace: 'neutral-namespace', isUpgrade: true, epinio, chartConfig: {}, userConfig: {} };
}

/** Without the settings that Epinio would refuse, so that the rest of the deploy can still be judged. */
export function buildDeploy(
  app: App,
  { chart, spec }: ChartAndSpec,
  facts?: AppFacts,
  classes?: EpinioClasses,
): Deploy {
  const [epinio, userConfig] = [epinioValues(app, facts, classes), typedSettings(spec.settings, app.settings)];
  return {
    chart,
    release: { namespace: app.namespace, isUpgrade: true, epinio, chartConfig: spec.values, userConfig },
  };
}

// What an app runs now, as far as the evidence tells.

export type Deployed = { remark?: Remark } & (
  | { from: 'release'; release: HelmRelease; objects: KubeObject[] }
  /** Its objects are those that this chart renders. */
  | { from: 'chart'; side: ChartAndSpec }
  /** The next deploy is an install. */
  | { from: 'nothing' }
  | { from: 'unknown'; gap: Gap }
);

export interface AppChartChange {
  next: ChartAndSpec;
  /** What the AppChart points at now. Absent when `next` is no change. */
  current?: { spec: AppChartSpec; chart: Read<Chart> };
  /** Fetches an earlier version of the current chart. Its value is undefined when there is none to be had. */
  earlier?(version: string): Promise<Read<Chart | undefined>>;
}

function chartLabel({ metadata }: Chart): string {
  return `${metadata.name}-${metadata.version}`.replaceAll('+', '_').slice(0, 63).replace(/-$/, '');
}

function assumeCurrent({ current, next }: AppChartChange): Deployed {
  if (!current) return { from: 'chart', side: next };
  const { spec, chart } = current;
  return chart.gap ? { from: 'unknown', gap: chart.gap } : { from: 'chart', side: { chart: chart.value, spec } };
}

async function fromLabel(label: string, sides: AppChartChange): Promise<Deployed> {
  const { next, current, earlier } = sides;
  const { spec } = current ?? next;
  const assumed = assumeCurrent(sides);
  if (assumed.from === 'chart' && chartLabel(assumed.side.chart) === label) return assumed;
  // Under the version that the AppChart has now, the new chart is what is to overwrite the one that the app runs.
  if (chartLabel(next.chart) === label && !spec.helmChart.includes(next.chart.metadata.version)) {
    return { from: 'chart', side: { chart: next.chart, spec } };
  }
  const version = versionInLabel(label)?.version;
  if (!version) return assumed;
  const old = await earlier?.(version);
  if (old?.gap) return { from: 'unknown', gap: old.gap };
  if (old?.value && chartLabel(old.value) === label) return { from: 'chart', side: { chart: old.value, spec } };
  if (assumed.from === 'unknown') return assumed;
  const fact = `runs ${label}, which cannot be fetched, so it is compared with the chart that its AppChart points at`;
  return { ...assumed, remark: risk(fact) };
}

const UNREADABLE: Deployed = {
  from: 'unknown',
  gap: failure('release-unreadable', 'its Helm release cannot be read', 'see what helm history says of it'),
};

function fromRelease(release: HelmRelease, share: Share): Deployed {
  if (!/^(deployed|pending-.*)$/.test(release.status)) {
    const fact = `its Helm release is ${release.status}, so Epinio uninstalls it and installs it again`;
    return { from: 'nothing', remark: note(fact) };
  }
  const objects = unlessMalformed(() => toObjects(share(parseManifest(release.manifest))));
  return objects ? { from: 'release', release, objects } : UNREADABLE;
}

export async function findDeployed(facts: AppFacts, sides: AppChartChange, share = createSharing()): Promise<Deployed> {
  if (facts.isUnreadable) return UNREADABLE;
  if (facts.release) return fromRelease(facts.release, share);
  if (facts.data) return { from: 'nothing' };
  if (facts.chartLabel) return fromLabel(facts.chartLabel, sides);
  // Epinio gives every app its Secrets. An App without them, as in a restore, is assumed to run its AppChart's chart.
  const assumed = assumeCurrent(sides);
  return assumed.from === 'unknown' && isAtLeast(facts.level, 'releases') ? { from: 'nothing' } : assumed;
}

// With Helm's reuse-values, the old chart's defaults take the place of the new values.yaml, and old values stay set.

/** The new AppChart, as an app that is deployed already gets it. */
interface Reuse extends ChartAndSpec {
  /** False when it depends on Epinio's version, which is not known. */
  isCertain: boolean;
}

/** The same chart if it has those defaults already, or its own do not parse. */
function withDefaults(chart: Chart, defaults: Data | undefined): Chart {
  const own = readAllDefaults(chart);
  if (!own || !defaults || isDeepStrictEqual(own, defaults)) return chart;
  return withFiles(chart, [['values.yaml', asYaml(defaults)]]);
}

/** `values` is the AppChart's, as it was at the last deploy. */
function reusesValues(
  deployed: ChartVersion & { values: Data },
  { chart, spec }: ChartAndSpec,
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
function findReuse(before: ChartAndSpec, after: ChartAndSpec, epinioVersion: string | undefined): Reuse | undefined {
  const { name, version } = before.chart.metadata;
  const reuses = reusesValues({ chart: name, version, values: before.spec.values }, after, epinioVersion);
  if (reuses === 'no') return undefined;
  const isCertain = reuses === 'yes';

  const chart = withDefaults(after.chart, readAllDefaults(before.chart));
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
function withoutEpinioKeys(values: Data, defaults: Data): Data {
  const emptied = VALUE_KEYS.filter((key) => isMap(defaults[key])).map((key) => [key, {}]);
  return { ...pick(values, (key) => !VALUE_KEYS.some((each) => each === key)), ...Object.fromEntries(emptied) };
}

export function nextDeploysTo(
  side: ChartAndSpec,
  epinioVersion: string | undefined,
  classes?: EpinioClasses,
): NextDeploys {
  const charts = createMemo<Chart>();
  const reuses = new Map<Chart, Reuse | undefined>();

  /** Epinio's own keys hold the environment and differ for each app, so they go in the values and not in the chart. */
  function fromRelease(fresh: Deploy, last: HelmRelease): NextDeploy['reused'] {
    const answer = reusesValues({ ...last, values: mapAt(last.values, 'chartConfig') }, side, epinioVersion);
    if (answer === 'no') return undefined;
    const old = mergeValues(last.defaults, last.values);
    const defaults = withoutEpinioKeys(old, last.defaults);
    const chart = charts([defaults], () => withDefaults(side.chart, defaults));
    const merged = VALUE_KEYS.map((key) => [key, mergeValues(mapAt(old, key), { ...fresh.release[key] })]);
    const release: Release = { ...fresh.release, ...Object.fromEntries(merged) };
    const isSame = chart === side.chart && isDeepStrictEqual(release, fresh.release);
    return isSame ? undefined : { chart, release, isCertain: answer === 'yes' };
  }

  function fromChart({ release }: Deploy, old: ChartAndSpec): NextDeploy['reused'] {
    if (!reuses.has(old.chart)) reuses.set(old.chart, findReuse(old, side, epinioVersion));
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
    const fresh = buildDeploy(app, side, facts, classes);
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
