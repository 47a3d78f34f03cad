import { once } from '../lib/memo.ts';
import type { RepositoryLookup } from '../model/lookup.ts';
import type { GitSetting } from './origin-copy.ts';

/** Loads the code for each question only when that is asked. */
export function openLookup(setting: GitSetting): RepositoryLookup {
  const { checkout } = setting.origin;
  return {
    declaredElsewhere: once(async () => (await import('./elsewhere.ts')).findDeclaredElsewhere(setting)),
    doubtsFromHistory: async (appCharts) =>
      checkout ? (await import('./history.ts')).findDoubtsInHistory(setting, checkout, appCharts) : new Map(),
    recordedChart: async (live) => (await import('./recorded-chart.ts')).findRecordedChart(setting, live),
  };
}
