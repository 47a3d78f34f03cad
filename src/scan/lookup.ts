import { once } from '../lib/memo.ts';
import type { LiveAppChart } from '../model/appchart.ts';
import type { RepositoryLookup } from '../model/lookup.ts';
import type { GitSetting } from './origin-copy.ts';

/** Loads the code for each question only when that is asked. */
export function openLookup(setting: GitSetting): RepositoryLookup {
  const { checkout } = setting.origin;
  const askHistory = (write: 'change' | 'delete') => async (appCharts: readonly LiveAppChart[]) =>
    checkout ? (await import('./history.ts')).findDoubtsInHistory(setting, checkout, appCharts, write) : new Map();
  return {
    declaredElsewhere: once(async () => (await import('./elsewhere.ts')).findDeclaredElsewhere(setting)),
    doubtsFromHistory: askHistory('delete'),
    doubtsAboutWriting: askHistory('change'),
    recordedChart: async (live) => (await import('./recorded-chart.ts')).findRecordedChart(setting, live),
  };
}
