import { setTimeout as sleep } from 'node:timers/promises';
import type { App, LiveAppChart } from '../model/appchart.ts';
import type { ChartVersion, HelmRelease } from '../model/evidence.ts';
import type { Outcome } from '../model/plan.ts';
import type { Reason } from '../model/reason.ts';
import type { RolloutLock } from '../model/rollout-lock.ts';
import type { Runtime } from '../model/runtime.ts';
import type { Options } from '../options/table.ts';
import type { EpinioApi } from '../targets/epinio/api.ts';
import type { Lookout, Sight } from './look.ts';

/** Where a rollout takes its apps. */
export interface Goal {
  /** With `extra-values`, the release differs only by values that the AppChart no longer has. */
  fitOf(release: HelmRelease): 'same' | 'extra-values' | 'other';
  /** This Epinio carries a release's values over to the next, whatever has changed. */
  keepsOldValues: boolean;
  /** The AppChart of `--to`. */
  moveTo?: string;
}

/** One rollout at work. */
export interface Rollout {
  runtime: Runtime;
  options: Pick<Options, 'soak' | 'deployTimeout' | 'requestTimeout'>;
  lookout: Lookout;
  epinio: EpinioApi;
  lock: RolloutLock;
  /** As the apps were judged against them. They are the same without `--to`. */
  from: LiveAppChart;
  to: LiveAppChart;
  goal: Goal;
  /** Makes Epinio's words about an app fit to print. */
  quote(said: string, sight: Sight): string;
}

/** An app that was judged fit for a deploy. */
export interface Candidate {
  app: App;
  /** Of the release that it was judged on. */
  revision: number;
  /** It is unhealthy, and the deploy takes it back to what it ran before. */
  isGoingBack?: boolean;
}

export interface AppResult {
  outcome: Outcome;
  reasons: Reason[];
  /** Absent for an app that was left out after all. */
  wave?: number;
  /** As last seen, where the rollout may have changed them. */
  appChart?: string;
  deployed?: ChartVersion;
  isAtTarget?: boolean;
}

const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [200, 2000];

/** The pause between two looks grows with the time that has passed. It ends at a stop, and at `until`. */
export function pause({ stopping }: Runtime, since: number, until = Infinity): Promise<void> {
  const now = performance.now();
  const length = Math.min(Math.max(FIRST_PAUSE_MS, (now - since) / 4), LONGEST_PAUSE_MS, Math.max(0, until - now));
  return sleep(length, undefined, { signal: stopping }).catch(() => {});
}
