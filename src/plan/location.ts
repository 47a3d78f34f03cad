// Decides where an AppChart will point, and what has to be stored in the registry or removed from it.

import { posix } from 'node:path';
import type { AppChartSpec, DeclaredAppChart, LiveAppChart, Location } from '../model/appchart.ts';
import type { SourceChart } from '../model/chart.ts';
import { FIRST_WITH_PUSH, isKnownAtLeast, isKnownOlder } from '../model/epinio-version.ts';
import {
  isPushed,
  namesVersion,
  parseServedUrl,
  pushedLocation,
  repositoryName,
  sameLocation,
  servedLocation,
  splitChartReference,
  versionNamedBy,
} from '../model/location.ts';
import type { Review } from '../model/planner.ts';
import { failed, type Reason, type Result, reason } from '../model/reason.ts';
import { type StoredChart, serverFaultAt } from '../model/target.ts';
import { listSome } from '../model/wording.ts';
import type { PlanContext } from './context.ts';

/** What becomes of the tags of a pushed chart that its AppChart leaves behind. */
interface TagCleanup {
  removeTags: boolean;
  reason: Reason;
}

/** Whether the live AppChart has tags in the registry that are its own to remove. */
export function ownsTags({ observed: { registry, limits } }: PlanContext, live: LiveAppChart): Result<boolean> {
  // Where Epinio removes the tags, it takes a served chart for an external one.
  if (limits.alwaysRemovesTags && !live.spec.helmRepo) return { value: false };
  const looksPushed = splitChartReference(live.spec.helmChart).chart === repositoryName(live.name);
  if (!looksPushed && !live.marks?.cleanup) return { value: false };
  if ('unknown' in registry) {
    return failed('registry-unknown', `its chart has to leave the registry, but ${registry.unknown}`);
  }
  return { value: Boolean(live.marks?.cleanup) || isPushed(registry.url, live.name, live.spec) };
}

/** Tags stay while another AppChart points at one of them. It fails on a target that cannot leave them there. */
export function planTagCleanup(context: PlanContext, name: string): Result<TagCleanup> {
  const others = listSome([...new Set(context.othersPointingAt(name).map((other) => other.name))]);
  if (!others) {
    return { value: { removeTags: true, reason: reason('tags-removed', 'its tags are removed from the registry') } };
  }
  if (context.observed.limits.alwaysRemovesTags) {
    const fact = `this target would remove its chart, which the AppChart ${others} points at`;
    return failed('tags-shared', fact, 'change that one first');
  }
  const fact = `its chart stays in the registry, since the AppChart ${others} points at it`;
  return { value: { removeTags: false, reason: reason('tags-shared', fact) } };
}

/** What it takes for the target to hold a pushed chart's content. */
interface ContentPlan {
  push: boolean;
  /** Apps would get other content under the version that they have now. */
  rewritesLive: boolean;
  /** The stored version to compare files with. */
  filesAgainst?: string;
  reasons: Reason[];
  blockers: Reason[];
}

interface PushedChart {
  name: string;
  chart: SourceChart;
  registry: string;
  /** What the registry holds under the chart's own version. */
  stored: StoredChart;
  live?: LiveAppChart;
}

function describeFiles(review: Review | undefined): string {
  const { files = [], dependencies = [], onlyLineEnds } = review ?? {};
  if (onlyLineEnds) {
    return ` (only line ends differ, in ${listSome(files.map(({ path }) => path))})`;
  }
  const parts = [
    ...dependencies.map((name) => `the dependency ${name}`),
    ...files.map(({ path }) => path).filter((path) => dependencies.length === 0 || !path.startsWith('charts/')),
  ];
  return parts.length > 0 ? ` (${listSome(parts, 10)})` : '';
}

function bumpAdvice({ marks }: LiveAppChart): string {
  const base = /^[0-9a-f]{12}/.exec(marks?.commit ?? '')?.[0] ?? 'REF';
  return ` ("chartsync bump --base ${base}" does that for each chart that needs it)`;
}

function explainRepair(stored: StoredChart, version: string): Reason {
  const again = (code: string, fact: string) => reason(code, `chart ${version} ${fact}, and is stored again`);
  if (stored.state !== 'present') return again('chart-lost', 'is not in the registry');
  return stored.digest
    ? again('chart-overwritten', 'was overwritten in the registry')
    : again('chart-unreadable', 'cannot be read from the registry');
}

/** New content needs a new version, unless --overwrite is on. */
function planContent(
  { policy, othersPointingAt }: PlanContext,
  { name, chart, registry, stored, live }: PushedChart,
  review: Review | undefined,
): ContentPlan {
  const { version } = chart.metadata;
  const storedDigest = stored.state === 'present' ? stored.digest : undefined;
  const push = storedDigest !== chart.digest;
  const content: ContentPlan = { push, rewritesLive: false, reasons: [], blockers: [] };
  const say = (code: string, fact: string) => content.reasons.push(reason(code, fact));

  const isLive = live !== undefined && namesVersion(live.spec, name, version);
  const others = othersPointingAt(name).filter(({ spec }) => namesVersion(spec, name, version));
  const liveVersion =
    live && isPushed(registry, name, live.spec) ? splitChartReference(live.spec.helmChart).version : undefined;
  // The recorded digest counts even if the chart was stored in another registry.
  const recorded = isLive ? live.marks?.digest : undefined;
  const isRepair = recorded === chart.digest;
  if (push && storedDigest && !isRepair && others.length > 0) {
    const names = listSome([...new Set(others.map((other) => other.name))]);
    const fact = `the stored chart ${version} differs, and the AppChart ${names} points at it`;
    content.blockers.push(reason('chart-shared', fact, 'raise the version'));
  }

  const isOthers = stored.state === 'present' && stored.usedByOthers;
  // What cannot be read is of no use to anyone, so it does not keep our chart from being stored again.
  const replacesOthers = push && isOthers && Boolean(storedDigest || !isRepair);
  if (isOthers && !push && !isLive) {
    say('chart-shared', `another installation uses the stored chart ${version} too, so neither will remove it`);
  }

  function refuseRewrite(): void {
    const whose = replacesOthers ? ', for another installation that shares this registry path' : '';
    const fact = `version ${version} is already published with other content${describeFiles(review)}${whose}`;
    // bump sees only a change since a commit that has this version, which the main branch may be past.
    const bump = isLive && !isRepair ? bumpAdvice(live) : '';
    const wayOut = review?.onlyLineEnds
      ? 'check out with core.autocrlf=false, or put "* -text" in .gitattributes'
      : `raise the version in ${posix.join(chart.directory, 'Chart.yaml')}${bump}, or pass --overwrite`;
    if (policy.overwrite) say('overwrites', `${fact}, and is overwritten`);
    else content.blockers.push(reason(replacesOthers ? 'stored-by-other' : 'version-taken', fact, wayOut));
  }

  if (liveVersion === undefined) {
    if (replacesOthers || (recorded && !isRepair)) refuseRewrite();
    if (replacesOthers) return { ...content, filesAgainst: version };
    if (push && stored.state === 'present') {
      say('replaces-leftover', `replaces the chart ${version} that was left in the registry`);
    }
    if (stored.state === 'denied') {
      say(
        'registry-denied',
        'the registry does not tell whether the chart exists, so it is asked again before the push',
      );
    }
    return content;
  }
  if (liveVersion !== version) {
    content.filesAgainst = liveVersion;
    say('version-changed', `chart ${liveVersion} -> ${version}${push ? '' : ', which is already stored'}`);
    for (const dependency of review?.dependencies ?? [])
      say('dependency-changed', `the dependency ${dependency} changed`);
  }
  if (!push) return content;
  if (replacesOthers || (!isRepair && (recorded || storedDigest))) {
    refuseRewrite();
    return { ...content, rewritesLive: liveVersion === version && !isRepair, filesAgainst: version };
  }
  if (liveVersion !== version) return content;
  if (isRepair) content.reasons.push(explainRepair(stored, version));
  else say('content-unrecorded', `no content is on record for chart ${version}, so it is stored`);
  // We may be unable to read a chart that Epinio can deploy, so replacing it counts as a change for the apps.
  return { ...content, rewritesLive: !isRepair && stored.state === 'present', filesAgainst: storedDigest && version };
}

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
  if (splitChartReference(spec.helmChart).chart !== repositoryName(name)) {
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
