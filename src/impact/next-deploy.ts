// The deploy that takes an app from what it runs to one side of a change, with the values that Helm reuses.
import { isDeepStrictEqual } from 'node:util';
import { type Data, isMap, mapAt } from '../lib/data.ts';
import { createMemo } from '../lib/memo.ts';
import type { App } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import type { EpinioClasses } from '../model/cluster.ts';
import type { AppFacts, HelmRelease } from '../model/evidence.ts';
import { ProblemError } from '../model/problem.ts';
import type { Result } from '../model/reason.ts';
import { pick } from '../model/records.ts';
import { asYaml } from '../render/read-data.ts';
import { type Release, VALUE_KEYS } from '../render/release.ts';
import { withFiles } from '../render/templates.ts';
import type { Deployed } from './deployed.ts';
import { type Deploy, deployOf, type Side } from './deploys.ts';
import { defaultsOf, overlay, type Reuse, reuseOf, reusesValues } from './reuse.ts';

export interface NextDeploy {
  /** With none of the old release's values. */
  fresh: Deploy;
  /** With them, where Epinio may reuse them and that makes a difference. */
  reused?: Deploy & { isCertain: boolean };
}

export type NextDeploys = (app: App, facts: AppFacts, deployed: Deployed) => Result<NextDeploy, 'setting-refused'>;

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
    const { value: fresh, failure } = deployOf(app, side, facts, classes);
    if (failure) return { failure };
    switch (deployed.from) {
      case 'release':
        return { value: { fresh, reused: fromRelease(fresh, deployed.release) } };
      case 'chart':
        return { value: { fresh, reused: fromChart(fresh, deployed.side) } };
      case 'nothing':
        return { value: { fresh: { ...fresh, release: { ...fresh.release, isUpgrade: false } } } };
      case 'unknown':
        return { value: { fresh } };
    }
  };
}
