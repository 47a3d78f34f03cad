import type { AppChartSpec, DeclaredAppChart, LiveAppChart, Location } from '../model/appchart.ts';
import type { SourceChart } from '../model/chart.ts';
import { FIRST_WITH_PUSH, isKnownAtLeast, isKnownOlder } from '../model/epinio-version.ts';
import {
  isPushed,
  namesVersion,
  parseServedUrl,
  pushedLocation,
  repositoryOf,
  sameLocation,
  servedLocation,
  splitChartReference,
  versionNamedBy,
} from '../model/location.ts';
import { failed, type Reason, type Result, reason } from '../model/reason.ts';
import type { Review } from '../model/review.ts';
import { type StoredChart, serverFaultAt } from '../model/target.ts';
import { type ContentPlan, planContent } from './content.ts';
import type { PlanContext } from './context.ts';
import { ownsTags, planTagCleanup } from './tags.ts';

/** Where an AppChart will point, and what that takes of the registry. */
export interface LocationPlan extends ContentPlan {
  spec: AppChartSpec;
  /** Pushed becomes external, or the reverse. */
  switchesKind: boolean;
  stored?: StoredChart;
  removeTags?: boolean;
}

interface NamedChart {
  version?: string;
  /** The location without that version. */
  rest: string;
}

function readNamedChart({ helmRepo, helmChart }: Location): NamedChart {
  const { chart, version } = splitChartReference(helmChart);
  if (helmRepo) return { version: version || 'latest', rest: `${helmRepo}/${chart}` };
  const named = versionNamedBy({ helmRepo, helmChart });
  return { version: named, rest: named ? helmChart.replaceAll(named, '') : helmChart };
}

function explainExternalMove(before: Location, after: Location): Reason {
  const [from, to] = [before, after].map(readNamedChart) as [NamedChart, NamedChart];
  if (!from.version || !to.version || from.version === to.version) {
    return reason('location-changed', 'the location changes');
  }
  const versions = `chart ${from.version} -> ${to.version}`;
  return from.rest === to.rest
    ? reason('version-changed', versions)
    : reason('location-changed', `${versions}, from another location`);
}

function planExternalLocation(context: PlanContext, { name, spec }: DeclaredAppChart): Result<LocationPlan> {
  const live = context.live(name);
  const plain = { spec, push: false, rewritesLive: false, switchesKind: false, reasons: [], blockers: [] };
  if (!live || (sameLocation(live.spec, spec) && !live.marks?.cleanup)) return { value: plain };
  const hasTags = ownsTags(context, live);
  if (hasTags.failure) return hasTags;
  const { registry } = context.observed;
  if (!hasTags.value || ('url' in registry && isPushed(registry.url, name, spec))) {
    return { value: { ...plain, reasons: [explainExternalMove(live.spec, spec)] } };
  }
  const cleanup = planTagCleanup(context, name);
  if (cleanup.failure) return cleanup;
  const switchesKind = !live.marks?.cleanup;
  const cause = switchesKind
    ? reason('becomes-external', 'pushed -> external')
    : reason('cleanup-unfinished', 'an earlier run left its pushed chart behind');
  const { removeTags } = cleanup.value;
  return { value: { ...plain, switchesKind, removeTags, reasons: [cause, cleanup.value.reason] } };
}

function explainArrival({ name, spec }: LiveAppChart, version: string): Reason {
  if (splitChartReference(spec.helmChart).chart !== repositoryOf(name)) {
    return reason('becomes-pushed', `external -> pushed chart ${version}`);
  }
  const fact = `the registry changes: chart ${version} comes from the new one, and what the old one holds stays there`;
  return reason('registry-changed', fact);
}

/** An Epinio that cannot pull from the registry gets the chart from the chart server. An upgrade of Epinio moves nothing. */
function chooseLocation(context: PlanContext, name: string, chart: SourceChart, registry: string): Location {
  const { epinioVersion, chartServers } = context.observed;
  const pushed = pushedLocation(registry, name, chart.metadata.version);
  if (!chartServers) return pushed;
  const servedBy = (server: string) => servedLocation(server, name, chart.metadata.version, chart.digest);
  const live = context.live(name)?.spec;
  const liveServer = parseServedUrl(live?.helmChart ?? '')?.server;
  const canPull = isKnownAtLeast(epinioVersion, FIRST_WITH_PUSH);
  const fault = chartServers.faults.get(chartServers.url);
  if (live && liveServer && sameLocation(live, servedBy(liveServer)) && (canPull || fault)) {
    return servedBy(liveServer);
  }
  if (canPull) return pushed;
  if (liveServer || isKnownOlder(epinioVersion, FIRST_WITH_PUSH)) return servedBy(chartServers.url);
  // The version is not known. Every Epinio downloads a tarball, but an AppChart that pulls today goes on doing so.
  const hasServer = !fault || fault.code === 'chart-server-down';
  return hasServer && !(live && isPushed(registry, name, live)) ? servedBy(chartServers.url) : pushed;
}

/** An AppChart is written with a chart server's URL only while that server works. */
function findServerFault({ observed }: PlanContext, location: Location): Reason[] {
  const { epinioVersion } = observed;
  const fault = serverFaultAt(observed, location);
  if (fault?.code !== 'chart-server-absent' || !isKnownOlder(epinioVersion, FIRST_WITH_PUSH))
    return fault ? [fault] : [];
  const fact = `Epinio ${epinioVersion} cannot pull a chart from a registry, and ${fault.fact}`;
  return [reason('epinio-too-old', fact, fault.wayOut)];
}

/** For a chart that stays as it is, and reaches Epinio in another way. */
function explainNewRoute(live: LiveAppChart, location: Location, version: string): Reason[] {
  const [before, after] = [live.spec, location].map(({ helmChart }) => parseServedUrl(helmChart)?.server);
  if (before === after || !namesVersion(live.spec, live.name, version)) return [];
  return [reason('location-changed', `Epinio gets chart ${version} from ${after ?? location.helmRepo}`)];
}

/** Fails when a read that it rests on has failed: what is unknown is never taken for absent. */
export function planLocation(
  context: PlanContext,
  declared: DeclaredAppChart,
  review: Review | undefined,
): Result<LocationPlan> {
  const { name, chart } = declared;
  if (!chart) return planExternalLocation(context, declared);
  const live = context.live(name);
  const { registry, limits, stored: allStored } = context.observed;
  if ('unknown' in registry) return failed('registry-unknown', registry.unknown);
  const stored = allStored.get(name) ?? { state: 'unknown', reason: 'it was not asked' };
  const wasPushed = live !== undefined && isPushed(registry.url, name, live.spec);
  if (stored.state === 'unknown' || (stored.state === 'denied' && wasPushed)) {
    return failed('registry-unreachable', `could not check the registry: ${stored.reason}`);
  }
  const content = planContent(context, { name, chart, registry: registry.url, stored, live }, review);
  const { version } = chart.metadata;
  const opening = live
    ? explainArrival(live, version)
    : reason('new-chart', `chart ${version} from ${chart.directory}`);
  const location = chooseLocation(context, name, chart, registry.url);
  return {
    value: {
      ...content,
      spec: { ...declared.spec, ...location },
      blockers: [...findServerFault(context, location), ...content.blockers],
      stored,
      // To Epinio's API, a served chart is an external one.
      switchesKind: live !== undefined && (!wasPushed || Boolean(limits.recreatesToMove && !live.spec.helmRepo)),
      reasons: wasPushed
        ? [...content.reasons, ...explainNewRoute(live, location, version)]
        : [opening, ...content.reasons],
    },
  };
}
