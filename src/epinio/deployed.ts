// What an app runs now, as far as the evidence tells.
import { createSharing, documentsOf, type KubeObject, objectsOf, type Share } from '../kube/objects.ts';
import type { Chart } from '../model/chart.ts';
import type { AppFacts, ChartVersion, HelmRelease } from '../model/evidence.ts';
import { ProblemError } from '../model/problem.ts';
import { type Reason, type Result, reason } from '../model/reason.ts';
import type { Verdict } from '../model/verdict.ts';
import type { Side } from './deploy.ts';
import { expectedOf, standingAgainst } from './standing.ts';

export type Deployed =
  | { from: 'release'; release: HelmRelease; objects: KubeObject[] }
  /** Its objects are those that this chart renders. */
  | { from: 'chart'; side: Side }
  /** The next deploy is an install. */
  | { from: 'nothing' }
  | { from: 'unknown'; why: Reason };

export interface DeployedState extends Pick<Verdict, 'state'> {
  deployed: Deployed;
  version?: ChartVersion;
  notes: string[];
}

export interface Sides {
  next: Side;
  /** What the AppChart points at now, or why that cannot be had. Absent when `next` is no change. */
  current?: Result<Side>;
  /** Fetches an earlier version of the current chart. */
  earlier?(version: string): Promise<Chart | undefined>;
}

const versionOf = ({ metadata }: Chart): ChartVersion => ({ chart: metadata.name, version: metadata.version });

function labelOf({ metadata }: Chart): string {
  return `${metadata.name}-${metadata.version}`.replaceAll('+', '_').slice(0, 63).replace(/-$/, '');
}

function assumed({ current, next }: Sides): Deployed {
  return current?.failure ? { from: 'unknown', why: current.failure } : { from: 'chart', side: current?.value ?? next };
}

async function fromLabel(label: string, sides: Sides): Promise<DeployedState> {
  const { next, current, earlier } = sides;
  const spec = (current?.value ?? next).spec;
  const known = [current?.value?.chart, next.chart].find((chart) => chart && labelOf(chart) === label);
  const state = label === labelOf(next.chart) ? 'current' : 'behind';
  if (known)
    return { deployed: { from: 'chart', side: { chart: known, spec } }, state, version: versionOf(known), notes: [] };

  const [, chart, written] = /^(.+?)-(v?\d+\.\d+\.\d+[\w.-]*)$/.exec(label) ?? [];
  if (!chart || !written) return { deployed: assumed(sides), state: 'unknown', notes: [] };
  const version = { chart, version: written.replaceAll('_', '+') };
  const old = await earlier?.(version.version);
  if (old && labelOf(old) === label)
    return { deployed: { from: 'chart', side: { chart: old, spec } }, state, version, notes: [] };
  const notes = [
    `runs ${label}, which cannot be fetched, so it is compared with the chart that its AppChart points at`,
  ];
  return { deployed: assumed(sides), state, version, notes };
}

function objectsIn({ manifest }: HelmRelease, share: Share): KubeObject[] | undefined {
  try {
    return objectsOf(share(documentsOf(manifest)));
  } catch (thrown) {
    if (thrown instanceof ProblemError) return undefined;
    throw thrown;
  }
}

function fromRelease(release: HelmRelease, { chart, spec }: Side, share: Share): DeployedState {
  const version = { chart: release.chart, version: release.version };
  const { state } = standingAgainst({ level: 'releases', release }, expectedOf(spec, chart));
  const now = { version, state, notes: [] } satisfies Partial<DeployedState>;
  if (!/^(deployed|pending-.*)$/.test(release.status)) {
    const notes = [`its Helm release is ${release.status}, so Epinio uninstalls it and installs it again`];
    return { ...now, deployed: { from: 'nothing' }, notes };
  }
  const objects = objectsIn(release, share);
  const why = reason('not-compared', 'the manifest of its Helm release cannot be read');
  return { ...now, deployed: objects ? { from: 'release', release, objects } : { from: 'unknown', why } };
}

export async function deployedStateOf(
  { level, release, data, chartLabel }: AppFacts,
  sides: Sides,
  share = createSharing(),
): Promise<DeployedState> {
  if (release) return fromRelease(release, sides.next, share);
  if (data) return { deployed: { from: 'nothing' }, state: 'not-deployed', notes: [] };
  if (chartLabel) return fromLabel(chartLabel, sides);
  // Epinio gives every app its Secrets. An App without them, as in a restore, is assumed to run its AppChart's chart.
  const hasLooked = level === 'releases' || level === 'dry-run';
  return { deployed: assumed(sides), state: hasLooked ? 'not-deployed' : 'unknown', notes: [] };
}
