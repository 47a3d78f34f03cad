import { openRemoteCharts } from '../clients/chart-hosts/downloads.ts';
import type { RemoteCharts } from '../clients/chart-hosts/remote-charts.ts';
import { closing, mapCharts } from '../lib/async.ts';
import type { LiveAppChart } from '../model/appchart.ts';
import type { Desired } from '../model/desired.ts';
import { isPushed, repositoryName, splitChartReference } from '../model/location.ts';
import type { ChartFault } from '../model/planner.ts';
import { failed, type Reason, reason } from '../model/reason.ts';
import type { Runtime } from '../model/runtime.ts';
import { type Installation, type StoredChart, serverFaultAt, type Target } from '../model/target.ts';
import type { Options } from '../options/table.ts';
import { probeChart } from './sources.ts';

/** Every plan checks the external charts in use, so a host that is out of reach gets one short try. */
const PROBE_TIMEOUT_MS = 5000;

interface FaultSearch {
  runtime: Runtime;
  options: Options;
  target: Target;
  installation: Installation;
  desired: Desired;
  /** What was found for the declared charts, so that none is asked for twice. */
  stored: ReadonlyMap<string, StoredChart>;
}

/** Undefined when the stored chart is the one that the marks record. */
function findDamage(stored: StoredChart, { marks }: LiveAppChart, version: string): Reason | undefined {
  if (stored.state !== 'present') return reason('chart-lost', `chart ${version} is not in the registry`);
  if (!stored.digest) return reason('chart-unreadable', `chart ${version} cannot be read from the registry`);
  const isOther = marks?.digest && marks.digest !== stored.digest;
  return isOther ? reason('chart-overwritten', `chart ${version} was overwritten in the registry`) : undefined;
}

async function checkPushed(search: FaultSearch, live: LiveAppChart): Promise<ChartFault | undefined> {
  const { target, desired } = search;
  const { name, marks } = live;
  const { version } = splitChartReference(live.spec.helmChart);
  const declared = desired.appCharts.find((appChart) => appChart.name === name);
  const known = declared?.chart?.metadata.version === version ? search.stored.get(name) : undefined;
  const stored = known ?? (await target.inspect(name, version, live));
  if (stored.state === 'unknown' || stored.state === 'denied') {
    // The change of a declared chart says so itself.
    return known ? undefined : { isCertain: false, reason: reason('registry-unreachable', stored.reason) };
  }
  const damage = findDamage(stored, live, version);
  if (!damage) return undefined;
  const fault = { isCertain: true, reason: damage, stored };
  if (declared || live.awaitedFinalizers) return fault;
  const atHand = desired.appCharts.find(({ chart }) => chart && chart.digest === marks?.digest)?.chart;
  const recorded = atHand ? { value: atHand } : await desired.lookup.recordedChart(live);
  if (!recorded.value || recorded.value.metadata.version === version) return { ...fault, recorded };
  return {
    ...fault,
    recorded: failed('version-differs', `its marks are for chart ${recorded.value.metadata.version}`),
  };
}

async function checkLocation(
  search: FaultSearch,
  remote: RemoteCharts,
  live: LiveAppChart,
): Promise<ChartFault | undefined> {
  const { registry, limits } = search.installation;
  const { name, spec } = live;
  const server = serverFaultAt(search.installation, spec);
  if (server) return { isCertain: server.code !== 'chart-server-unchecked', reason: server };
  if ('url' in registry && isPushed(registry.url, name, spec) && splitChartReference(spec.helmChart).version) {
    return limits.hidesStoredCharts ? undefined : checkPushed(search, live);
  }
  // Only Epinio's login could tell about a chart that may be in its registry.
  if ('unknown' in registry && splitChartReference(spec.helmChart).chart === repositoryName(name)) return undefined;
  const { absence } = await probeChart(search, remote, spec);
  return absence && { isCertain: true, reason: absence };
}

/** By name, what is wrong with the chart that each of these AppCharts points at now. */
export async function findChartFaults(
  inUse: readonly LiveAppChart[],
  search: FaultSearch,
): Promise<Map<string, ChartFault>> {
  const { runtime, options } = search;
  const requestTimeout = Math.min(options.requestTimeout, PROBE_TIMEOUT_MS);
  // A client repeats no request once it is stopping.
  const noRetries = { ...runtime, stopping: AbortSignal.abort() };
  await using remote = closing(openRemoteCharts(noRetries, { ...options, requestTimeout }));
  const faults = new Map<string, ChartFault>();
  await mapCharts(
    runtime,
    'Checking the charts in use',
    inUse,
    () => 0,
    async (live) => {
      runtime.stopping.throwIfAborted();
      const fault = await checkLocation(search, remote, live);
      if (fault) faults.set(live.name, fault);
    },
  );
  return faults;
}
