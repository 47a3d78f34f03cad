import {
  type App,
  type AppChart,
  type AppChartSpec,
  appId,
  type DeclaredAppChart,
  type LiveAppChart,
} from '../model/appchart.ts';
import { repositoryOf, splitChartReference } from '../model/location.ts';
import type { Operation } from '../model/operation.ts';
import type { Change, FileChange, Impact } from '../model/plan.ts';
import type { Problem } from '../model/problem.ts';
import { byText, groupBy } from '../model/records.ts';
import type { Installation, StoredChart } from '../model/target.ts';
import { some } from '../model/wording.ts';
import type { Options } from '../options/table.ts';

export interface Desired {
  appCharts: DeclaredAppChart[];
  owner?: string;
  commit?: string;
  /** Whether this run scanned that source path. */
  covers(source: string): boolean;
  /** Whether the repository has that path, and this run does not know what it declares. */
  isUnread(source: string): boolean;
  /** The chart folders that the specs at that path claim, scanned or not. */
  chartsClaimedBy(source: string): string[];
}

export interface Observed extends Installation {
  /** By name, what is stored under each pushed chart's version. */
  stored: ReadonlyMap<string, StoredChart>;
  /** Source paths of our live AppCharts that still exist, and that this run did not scan or could not read. */
  unscannedSources: ReadonlySet<string>;
  /** By chart folder, such a source that claims it. */
  unscannedClaims: ReadonlyMap<string, string>;
}

export type Policy = Pick<Options, 'prune' | 'maxDeletes' | 'adopt' | 'overwrite' | 'allowBreaking' | 'showValues'>;

/** What the planner wants to know about a change, and cannot find out without files, Helm or the network. */
export interface Inquiry {
  declared: DeclaredAppChart;
  /** With the location that the target gives it. */
  spec: AppChartSpec;
  live?: LiveAppChart;
  /** The stored version whose files the chart's are compared with. */
  filesAgainst?: string;
  /** Whether the live AppChart's chart and the declared one are the same. */
  sameChart: boolean;
  checkContract: boolean;
  /** Whether an external chart can be fetched. */
  probe: boolean;
  /** The apps to render the change for. */
  apps: App[];
}

/** The answer to an inquiry. */
export interface Review {
  files: FileChange[];
  /** The subcharts and libraries that changed. */
  dependencies: string[];
  problems: Problem[];
  impact?: Impact;
}

export interface Decision {
  change: Change;
  operation?: Operation;
  inquiry?: Inquiry;
}

export interface Use {
  apps: App[];
  usedBy: string[];
  /** Why apps that are not listed may use it too. */
  doubt?: string;
  /** Completes "it is …" when the AppChart counts as in use. */
  inUse?: string;
}

/** The planner's inputs, indexed. */
export interface Situation {
  desired: Desired;
  observed: Observed;
  policy: Policy;
  live(name: string): LiveAppChart | undefined;
  use(name: string): Use;
  isOurs(live: LiveAppChart): boolean;
  /** Other AppCharts, live or declared, that point into the repository of `name`. */
  borrowers(name: string): AppChart[];
}

export function situate(desired: Desired, observed: Observed, policy: Policy): Situation {
  const live = new Map(observed.appCharts.map((appChart) => [appChart.name, appChart]));
  const apps = groupBy(observed.apps.toSorted(byText(appId)), (app) => app.chart);
  const registry = 'url' in observed.registry ? observed.registry.url : undefined;
  const byRepository = groupBy(
    [...observed.appCharts, ...desired.appCharts].filter(({ spec }) => spec.helmRepo === registry),
    ({ spec }) => splitChartReference(spec.helmChart).chart,
  );
  return {
    desired,
    observed,
    policy,
    live: (name) => live.get(name),
    isOurs: ({ marks }) => marks?.owner === (desired.owner ?? ''),
    borrowers: (name) => byRepository.get(repositoryOf(name))?.filter((other) => other.name !== name) ?? [],
    use(name) {
      const users = apps.get(name) ?? [];
      const usedBy = users.map(appId);
      const hidden = live.get(name)?.hiddenUsers ? 'apps that this user cannot list may use it' : undefined;
      const doubt = live.has(name) && observed.appsUnknown ? 'apps could not be listed' : hidden;
      const inUse = users.length > 0 ? `used by ${some(usedBy)}` : doubt && `counted as in use, since ${doubt}`;
      return { apps: users, usedBy, doubt, inUse };
    },
  };
}
