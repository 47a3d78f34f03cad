import { type App, type AppChart, appId, type LiveAppChart, type Location } from '../model/appchart.ts';
import type { Desired } from '../model/desired.ts';
import { isInRegistry, namesVersion, repositoryName, splitChartReference } from '../model/location.ts';
import { findOwnership, type Ownership } from '../model/ownership.ts';
import type { Action, Change } from '../model/plan.ts';
import type { Observed } from '../model/planner.ts';
import { describeReason, type Reason } from '../model/reason.ts';
import { byText, groupBy } from '../model/records.ts';
import { listSome } from '../model/wording.ts';
import type { Options } from '../options/table.ts';

export type Policy = Pick<
  Options,
  | 'base'
  | 'prune'
  | 'maxDeletes'
  | 'adopt'
  | 'adoptEnv'
  | 'overwrite'
  | 'allowBreaking'
  | 'allowUnchecked'
  | 'showValues'
>;

/** Who uses an AppChart. */
export interface Usage {
  apps: App[];
  usedBy: string[];
  /** Why apps that are not listed may use it too. */
  doubt?: string;
  /** Set when the AppChart counts as in use, to a text such as `used by team/shop`. */
  inUse?: string;
}

/** The planner's inputs, indexed. */
export interface PlanContext extends Ownership {
  desired: Desired;
  observed: Observed;
  policy: Policy;
  live(name: string): LiveAppChart | undefined;
  use(name: string): Usage;
  /** Other AppCharts, live or declared, that point into the repository of `name`. */
  othersPointingAt(name: string): AppChart[];
  /** Whether the repository declares a pushed chart that goes to that location. */
  willStore(location: Location): boolean;
}

export function createPlanContext(desired: Desired, observed: Observed, policy: Policy): PlanContext {
  const live = new Map(observed.appCharts.map((appChart) => [appChart.name, appChart]));
  const apps = groupBy(observed.apps.toSorted(byText(appId)), (app) => app.chart);
  const registry = 'url' in observed.registry ? observed.registry.url : undefined;
  const byRepository = groupBy(
    [...observed.appCharts, ...desired.appCharts].filter(({ spec }) => isInRegistry(registry, spec)),
    ({ spec }) => splitChartReference(spec.helmChart).chart,
  );
  return {
    desired,
    observed,
    policy,
    live: (name) => live.get(name),
    ...findOwnership(observed.appCharts, desired),
    othersPointingAt: (name) => byRepository.get(repositoryName(name))?.filter((other) => other.name !== name) ?? [],
    willStore: (location) =>
      isInRegistry(registry, location) &&
      desired.appCharts.some(({ name, chart }) => chart && namesVersion(location, name, chart.metadata.version)),
    use(name) {
      const users = apps.get(name) ?? [];
      const usedBy = users.map(appId);
      const hidden = live.get(name)?.hiddenUsers ? 'apps that this user cannot list may use it' : undefined;
      const doubt = live.has(name) && observed.appsUnknown ? 'apps could not be listed' : hidden;
      const inUse = users.length > 0 ? `used by ${listSome(usedBy)}` : doubt && `counted as in use, since ${doubt}`;
      return { apps: users, usedBy, doubt, inUse };
    },
  };
}

/** An entry of the plan, with no details yet. */
export function buildChange(
  context: PlanContext,
  { name, source }: Pick<Change, 'name' | 'source'>,
  action: Action,
  reasons: readonly Reason[],
): Change {
  return {
    name,
    action,
    push: false,
    reasons: reasons.map(describeReason),
    reasonCodes: reasons.map(({ code }) => code),
    usedBy: context.use(name).usedBy,
    source,
    fields: [],
    files: [],
  };
}

/** The answer of the first rule that has one. */
export function firstAnswer<Rule, Answer>(
  rules: readonly Rule[],
  ask: (rule: Rule) => Answer | undefined,
): Answer | undefined {
  for (const rule of rules) {
    const answer = ask(rule);
    if (answer) return answer;
  }
  return undefined;
}
