import { posix } from 'node:path';
import type { LiveAppChart } from '../model/appchart.ts';
import type { SourceChart } from '../model/chart.ts';
import { isPushed, namesVersion, splitChartReference } from '../model/location.ts';
import { type Reason, reason } from '../model/reason.ts';
import type { Review } from '../model/review.ts';
import type { StoredChart } from '../model/target.ts';
import { some } from '../model/wording.ts';
import type { PlanContext } from './context.ts';

/** What it takes for the target to hold a pushed chart's content. */
export interface ContentPlan {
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
    return ` (only line ends differ, in ${some(files.map(({ path }) => path))}: check out with core.autocrlf=false, or put "* -text" in .gitattributes)`;
  }
  const parts = [
    ...dependencies.map((name) => `the dependency ${name}`),
    ...files.map(({ path }) => path).filter((path) => dependencies.length === 0 || !path.startsWith('charts/')),
  ];
  return parts.length > 0 ? ` (${some(parts, 10)})` : '';
}

function bumpAdvice({ marks }: LiveAppChart): string {
  const base = /^[0-9a-f]{12}/.exec(marks?.commit ?? '')?.[0] ?? 'REF';
  return `"chartsync bump --base ${base}" raises each chart that needs it`;
}

function explainRepair(stored: StoredChart, version: string): Reason {
  const again = (code: string, fact: string) => reason(code, `chart ${version} ${fact}, and is stored again`);
  if (stored.state !== 'present') return again('chart-lost', 'is not in the registry');
  return stored.digest
    ? again('chart-overwritten', 'was overwritten in the registry')
    : again('chart-unreadable', 'cannot be read from the registry');
}

/** New content needs a new version, unless --overwrite is on. */
export function planContent(
  { policy, borrowers }: PlanContext,
  { name, chart, registry, stored, live }: PushedChart,
  review: Review | undefined,
): ContentPlan {
  const { version } = chart.metadata;
  const storedDigest = stored.state === 'present' ? stored.digest : undefined;
  const push = storedDigest !== chart.digest;
  const content: ContentPlan = { push, rewritesLive: false, reasons: [], blockers: [] };
  const say = (code: string, fact: string) => content.reasons.push(reason(code, fact));

  const isLive = live !== undefined && namesVersion(live.spec, name, version);
  const others = borrowers(name).filter(({ spec }) => namesVersion(spec, name, version));
  const liveVersion =
    live && isPushed(registry, name, live.spec) ? splitChartReference(live.spec.helmChart).version : undefined;
  // The record holds in whichever registry the chart was stored.
  const recorded = isLive ? live.marks?.digest : undefined;
  const isRepair = recorded === chart.digest;
  if (push && storedDigest && !isRepair && others.length > 0) {
    const names = some([...new Set(others.map((other) => other.name))]);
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
    const bump = isLive && !isRepair ? `; ${bumpAdvice(live)}` : '';
    const wayOut = `raise the version in ${posix.join(chart.directory, 'Chart.yaml')}, or pass --overwrite${bump}`;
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
      say('registry-denied', 'the registry does not tell whether the chart exists; it is asked again before the push');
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
  // What cannot be read here may be a chart that Epinio deploys.
  return { ...content, rewritesLive: !isRepair && stored.state === 'present', filesAgainst: storedDigest && version };
}
