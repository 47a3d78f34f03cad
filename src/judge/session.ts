// What the apps of one AppChart share while they are judged: the cluster, Helm, and what may be printed.

import { buildExpected, type Expected } from '../epinio/app-state.ts';
import {
  type AppChartChange,
  type ChartAndSpec,
  type Deploy,
  type NextDeploys,
  neutralRelease,
  nextDeploysTo,
} from '../epinio/deploy.ts';
import type { Release } from '../epinio/release.ts';
import { askedApis } from '../helm/emulate.ts';
import type { Helm } from '../helm/helm.ts';
import { dependsOnLookup, lookupFiles } from '../helm/lookup.ts';
import type { FailureBudget } from '../helm/render.ts';
import { clusterCapabilities, sampleCapabilities } from '../kube/capabilities.ts';
import { closing } from '../lib/async.ts';
import { once } from '../lib/memo.ts';
import type { App } from '../model/appchart.ts';
import { type AppFacts, type ClusterEvidence, type Evidence, isAtLeast } from '../model/evidence.ts';
import type { Runtime } from '../model/runtime.ts';
import { createRedactors, findConfidential, type Redactor } from '../report/hide-values.ts';
import { type DeployRenderer, deployRenderer } from './render.ts';

export interface JudgeOptions {
  helm: Helm;
  evidence: Evidence;
  epinioVersion?: string;
  showValues?: boolean;
  /** For progress, and to stop between chunks. */
  runtime?: Pick<Runtime, 'log' | 'stopping'>;
}

export interface JudgeRequest extends AppChartChange {
  apps: readonly App[];
  /** Apps that do not exist, whose first install is tried. Their verdicts come last. */
  newApps?: readonly App[];
  /** Those of the AppChart's values, old and new, that may be printed. */
  publicValues?: readonly string[];
}

/** The AppChart before or after the change, with what is read from its chart once. */
export interface PreparedChart extends ChartAndSpec {
  expected: Expected;
  deployFor: NextDeploys;
  lookupFiles: ReadonlySet<string>;
  dependsOnLookup(source: string): boolean;
  askedApis: readonly string[];
}

export interface JudgeSession extends DeployRenderer {
  request: JudgeRequest;
  next: PreparedChart;
  /** Absent when there is no change, and when the chart cannot be had. */
  current?: PreparedChart;
  /** Absent at the level `samples`. */
  evidence?: ClusterEvidence;
  /** Whether `lookup` gets the cluster. */
  seesCluster: boolean;
  isNew(app: App): boolean;
  /** Ask for it after the app's renders, since it also hides what their lookups have read. */
  redactorFor(app: App, facts: AppFacts, release: Release): Promise<Redactor>;
}

/** Throws when the cluster cannot be read. */
export async function openSession(judge: JudgeOptions, request: JudgeRequest): Promise<JudgeSession & AsyncDisposable> {
  const { helm, epinioVersion, showValues = false } = judge;
  const { apps, newApps = [], publicValues = [], current: live } = request;
  const evidence = await judge.evidence.open?.();
  const classes = evidence?.facts.classes;
  const prepare = (side: ChartAndSpec): PreparedChart => ({
    ...side,
    expected: buildExpected(side.spec, side.chart, side.overwrittenAt),
    deployFor: nextDeploysTo(side, epinioVersion, classes),
    lookupFiles: lookupFiles(side.chart),
    dependsOnLookup: dependsOnLookup(side.chart),
    askedApis: askedApis(side.chart),
  });
  const next = prepare(request.next);
  const current = live && !live.chart.gap ? prepare({ spec: live.spec, chart: live.chart.value }) : undefined;
  const sides = current ? [current, next] : [next];
  const charts = [...new Set(sides.map(({ chart }) => chart))];

  const looksUp = judge.evidence.level === 'dry-run' && sides.some((side) => side.lookupFiles.size > 0);
  const access = looksUp ? await evidence?.cluster.openReadOnly() : undefined;
  const capabilities = evidence ? clusterCapabilities(evidence.facts) : sampleCapabilities(...charts);
  const renderer = deployRenderer(helm, capabilities, access);

  const specs = live ? [live.spec, next.spec] : [next.spec];
  const valuesThatAre = (isPublic: boolean) =>
    specs.flatMap(({ values }) => Object.values(values).filter((value) => publicValues.includes(value) === isPublic));
  const secrets = valuesThatAre(false);
  const hasSecrets =
    isAtLeast(judge.evidence.level, 'releases') ||
    secrets.length > 0 ||
    apps.some(({ settings }) => Object.keys(settings).length > 0);

  // What the charts render with no values is safe to print. That shares the first Helm process of each chart, unless a
  // lookup could put a secret in it there.
  const neutral = neutralRelease(classes);
  const neutralDeploys: Deploy[] = hasSecrets ? charts.map((chart) => ({ chart, release: neutral })) : [];
  const neutralRenderer = access ? deployRenderer(helm, capabilities) : renderer;
  const redactors = once(async () => {
    await neutralRenderer.render(neutralDeploys);
    const objects = neutralDeploys.flatMap((deploy) => neutralRenderer.getResult(deploy).stable ?? []);
    return createRedactors(sides, { release: neutral, objects }, showValues, valuesThatAre(true));
  });

  return closing({
    ...renderer,
    render(deploys: readonly Deploy[], budget?: FailureBudget) {
      const riders = access
        ? []
        : neutralDeploys.filter(({ chart }) => deploys.some((deploy) => deploy.chart === chart));
      return renderer.render([...deploys, ...riders], budget);
    },
    request,
    next,
    current,
    evidence,
    seesCluster: access !== undefined,
    isNew: (app: App) => newApps.includes(app),
    redactorFor: async (app: App, facts: AppFacts, release: Release) =>
      (await redactors())(
        release,
        [...secrets, ...Object.values(app.settings)],
        findConfidential(facts, access?.contents),
      ),
    close: async () => access?.close(),
  });
}
