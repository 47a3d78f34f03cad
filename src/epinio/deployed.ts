// What an app runs now, as far as the evidence tells.
import { createSharing, documentsOf, type KubeObject, objectsOf, type Share } from '../kube/objects.ts';
import type { AppChartSpec } from '../model/appchart.ts';
import type { Chart } from '../model/chart.ts';
import type { AppFacts, HelmRelease } from '../model/evidence.ts';
import { reaches } from '../model/evidence.ts';
import { failure, type Gap, note, type Read, type Remark, risk } from '../model/finding.ts';
import { ProblemError } from '../model/problem.ts';
import type { Side } from './deploy.ts';
import { versionInLabel } from './standing.ts';

export type Deployed = { remark?: Remark } & (
  | { from: 'release'; release: HelmRelease; objects: KubeObject[] }
  /** Its objects are those that this chart renders. */
  | { from: 'chart'; side: Side }
  /** The next deploy is an install. */
  | { from: 'nothing' }
  | { from: 'unknown'; gap: Gap }
);

export interface Sides {
  next: Side;
  /** What the AppChart points at now. Absent when `next` is no change. */
  current?: { spec: AppChartSpec; chart: Read<Chart> };
  /** Fetches an earlier version of the current chart. Its value is undefined when there is none to be had. */
  earlier?(version: string): Promise<Read<Chart | undefined>>;
}

function chartLabel({ metadata }: Chart): string {
  return `${metadata.name}-${metadata.version}`.replaceAll('+', '_').slice(0, 63).replace(/-$/, '');
}

function assumeCurrent({ current, next }: Sides): Deployed {
  if (!current) return { from: 'chart', side: next };
  const { spec, chart } = current;
  return chart.gap ? { from: 'unknown', gap: chart.gap } : { from: 'chart', side: { chart: chart.value, spec } };
}

async function fromLabel(label: string, sides: Sides): Promise<Deployed> {
  const { next, current, earlier } = sides;
  const { spec } = current ?? next;
  const assumed = assumeCurrent(sides);
  if (assumed.from === 'chart' && chartLabel(assumed.side.chart) === label) return assumed;
  // Under the version that the AppChart has now, the new chart is what is to overwrite the one that the app runs.
  if (chartLabel(next.chart) === label && !spec.helmChart.includes(next.chart.metadata.version)) {
    return { from: 'chart', side: { chart: next.chart, spec } };
  }
  const version = versionInLabel(label)?.version;
  if (!version) return assumed;
  const old = await earlier?.(version);
  if (old?.gap) return { from: 'unknown', gap: old.gap };
  if (old?.value && chartLabel(old.value) === label) return { from: 'chart', side: { chart: old.value, spec } };
  if (assumed.from === 'unknown') return assumed;
  const fact = `runs ${label}, which cannot be fetched, so it is compared with the chart that its AppChart points at`;
  return { ...assumed, remark: risk(fact) };
}

const UNREADABLE: Deployed = {
  from: 'unknown',
  gap: failure('release-unreadable', 'its Helm release cannot be read', 'see what helm history says of it'),
};

function fromRelease(release: HelmRelease, share: Share): Deployed {
  if (!/^(deployed|pending-.*)$/.test(release.status)) {
    const fact = `its Helm release is ${release.status}, so Epinio uninstalls it and installs it again`;
    return { from: 'nothing', remark: note(fact) };
  }
  try {
    return { from: 'release', release, objects: objectsOf(share(documentsOf(release.manifest))) };
  } catch (thrown) {
    if (thrown instanceof ProblemError) return UNREADABLE;
    throw thrown;
  }
}

export async function findDeployed(facts: AppFacts, sides: Sides, share = createSharing()): Promise<Deployed> {
  if (facts.isUnreadable) return UNREADABLE;
  if (facts.release) return fromRelease(facts.release, share);
  if (facts.data) return { from: 'nothing' };
  if (facts.chartLabel) return fromLabel(facts.chartLabel, sides);
  // Epinio gives every app its Secrets. An App without them, as in a restore, is assumed to run its AppChart's chart.
  const assumed = assumeCurrent(sides);
  return assumed.from === 'unknown' && reaches(facts.level, 'releases') ? { from: 'nothing' } : assumed;
}
