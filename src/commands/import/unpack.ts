import type { LiveAppChart } from '../../model/appchart.ts';
import type { Chart } from '../../model/chart.ts';
import { FIRST_WITH_PUSH, isKnownOlder } from '../../model/epinio-version.ts';
import { problemsOf } from '../../model/problem.ts';
import { count } from '../../model/wording.ts';
import { chartOf, isServerPath, type Site } from '../shared/live-chart.ts';

/** Without a `chart`, the AppChart is imported as the external one that it is. */
export interface Unpacked {
  chart?: Chart;
  hasFailed?: boolean;
  /** Apps use it, so the plan needs `--in-use update`. */
  movesApps?: boolean;
  /** Its plan is blocked until the chart server works. */
  needsSetup?: boolean;
  warnings: string[];
}

/** Undefined for a chart in a Helm repository or a registry, which has a home and versions there. */
export async function unpackTarball(site: Site, live: LiveAppChart): Promise<Unpacked | undefined> {
  if (live.spec.helmRepo) return undefined;
  const users = site.installation.apps.filter(({ chart }) => chart === live.name).length;
  const { epinioVersion, chartServers } = site.installation;
  const needsSetup =
    isKnownOlder(epinioVersion, FIRST_WITH_PUSH) && (chartServers?.faults.has(chartServers.url) ?? true);
  const warnings = [
    needsSetup && `Epinio ${epinioVersion} gets a chart folder from the chart server; run chartsync setup first`,
    isServerPath(live.spec) &&
      "its helmChart is a file on Epinio's server, so the chart was taken from an app's Helm release",
    users > 0 && `it is used by ${count(users, 'app')}, so the move to a pushed chart needs --in-use update`,
  ].filter((warning) => warning !== false);
  try {
    return { chart: await chartOf(site, live), movesApps: users > 0, needsSetup, warnings };
  } catch (thrown) {
    const causes = problemsOf(thrown, 'import').map(({ message }) => message);
    const next = 'the spec still points at the tarball; to try again, delete the spec and import once more';
    return { hasFailed: true, warnings: [...causes, next] };
  }
}
