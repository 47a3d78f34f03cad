import { posix } from 'node:path';
import type { LiveAppChart } from '../model/appchart.ts';
import type { SourceChart } from '../model/chart.ts';
import { isPushed, pushedLocation, sameLocation, splitChartReference } from '../model/location.ts';
import type { Review } from '../model/review.ts';
import type { StoredChart } from '../model/target.ts';
import { some } from '../model/wording.ts';
import type { PlanContext } from './context.ts';

/** How a pushed chart's content stands to what the target holds. */
export interface Content {
  push: boolean;
  /** Apps would get other content under the version that they have now. */
  rewritesLive: boolean;
  /** The stored version to compare files with. */
  filesAgainst?: string;
  reasons: string[];
  blockers: string[];
}

function describeFiles(review: Review | undefined): string {
  const { files = [], dependencies = [] } = review ?? {};
  if (files.length > 0 && files.every(({ note }) => note === 'only line ends differ')) {
    return ` (only line ends differ, in ${some(files.map(({ path }) => path))}: check out with core.autocrlf=false, or put "* -text" in .gitattributes)`;
  }
  const parts = [
    ...dependencies.map((name) => `the dependency ${name}`),
    ...files.map(({ path }) => path).filter((path) => dependencies.length === 0 || !path.startsWith('charts/')),
  ];
  return parts.length > 0 ? ` (${some(parts, 10)})` : '';
}

function describeRepair(stored: StoredChart, version: string): string {
  if (stored.state !== 'present') return `chart ${version} is not in the registry, and is stored again`;
  return stored.digest
    ? `chart ${version} was overwritten in the registry, and is stored again`
    : `chart ${version} cannot be read from the registry, and is stored again`;
}

/** Rule 3. `stored` is what the registry holds under the chart's own version. */
export function judgeContent(
  { policy, borrowers }: PlanContext,
  subject: { name: string; chart: SourceChart; registry: string; stored: StoredChart; live?: LiveAppChart },
  review: Review | undefined,
): Content {
  const { name, chart, registry, stored, live } = subject;
  const { version } = chart.metadata;
  const storedDigest = stored.state === 'present' ? stored.digest : undefined;
  const push = storedDigest !== chart.digest;
  const content: Content = { push, rewritesLive: false, reasons: [], blockers: [] };

  const location = pushedLocation(registry, name, version);
  const others = borrowers(name).filter(({ spec }) => sameLocation(spec, location));
  const liveVersion =
    live && isPushed(registry, name, live.spec) ? splitChartReference(live.spec.helmChart).version : undefined;
  // The record holds in whichever registry the chart was stored.
  const recorded = live?.spec.helmChart === location.helmChart ? live.marks?.digest : undefined;
  const isRepair = recorded === chart.digest;
  if (push && storedDigest && !isRepair && others.length > 0) {
    const names = some([...new Set(others.map((other) => other.name))]);
    content.blockers.push(
      `the stored chart ${version} differs, and the AppChart ${names} points at it; raise the version`,
    );
  }

  function refuseRewrite(): void {
    const fact = `version ${version} is already published with other content${describeFiles(review)}`;
    const advice = `raise the version in ${posix.join(chart.directory, 'Chart.yaml')}, or pass --overwrite`;
    if (policy.overwrite) content.reasons.push(`${fact}, and is overwritten`);
    else content.blockers.push(`${fact}; ${advice}`);
  }

  if (liveVersion === undefined) {
    if (recorded && !isRepair) refuseRewrite();
    if (push && stored.state === 'present')
      content.reasons.push(`replaces the chart ${version} that was left in the registry`);
    if (stored.state === 'denied')
      content.reasons.push('the registry does not tell whether the chart exists; it is asked again before the push');
    return content;
  }
  if (liveVersion !== version) {
    content.filesAgainst = liveVersion;
    content.reasons.push(`chart ${liveVersion} -> ${version}${push ? '' : ', which is already stored'}`);
    content.reasons.push(...(review?.dependencies ?? []).map((dependency) => `the dependency ${dependency} changed`));
  }
  if (!push) return content;
  if (!isRepair && (recorded || storedDigest)) {
    refuseRewrite();
    return { ...content, rewritesLive: liveVersion === version, filesAgainst: version };
  }
  if (liveVersion !== version) return content;
  content.reasons.push(
    isRepair ? describeRepair(stored, version) : `no content is on record for chart ${version}, so it is stored`,
  );
  // What cannot be read here may be a chart that Epinio deploys.
  return { ...content, rewritesLive: !isRepair && stored.state === 'present', filesAgainst: storedDigest && version };
}
