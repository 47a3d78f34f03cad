import { createMemo } from '../lib/memo.ts';
import type { App } from '../model/appchart.ts';
import type { Cluster } from '../model/cluster.ts';
import {
  type AppFacts,
  type ClusterEvidence,
  EVIDENCE_LEVELS,
  type Evidence,
  type EvidenceLevel,
  isAtLeast,
  SAMPLES_ONLY,
} from '../model/evidence.ts';
import { tryRead } from '../model/finding.ts';
import { UserError } from '../model/problem.ts';
import { describeReason } from '../model/reason.ts';
import { groupBy } from '../model/records.ts';
import type { Target } from '../model/target.ts';
import { listSome } from '../model/wording.ts';
import { appFactsReader } from './app-facts.ts';

type LevelIn = (namespace: string) => Promise<EvidenceLevel>;

async function openCluster(cluster: Cluster, level: EvidenceLevel, levelIn: LevelIn): Promise<ClusterEvidence> {
  const read = appFactsReader(cluster);

  async function readApps(apps: readonly App[]): Promise<AppFacts[]> {
    const found = new Map<App, AppFacts>();
    const reads = [...groupBy(apps, ({ namespace }) => namespace)].map(async ([namespace, members]) => {
      const allowed = await levelIn(namespace);
      const limitedBy =
        allowed === level ? undefined : `${level} needs rights in its namespace (${describeRights(level)})`;
      const facts = await read(namespace, members, allowed);
      for (const [index, app] of members.entries()) found.set(app, { level: allowed, ...facts[index], limitedBy });
    });
    await Promise.all(reads);
    return apps.map((app) => found.get(app) ?? { level: 'samples' });
  }

  return { cluster, facts: await cluster.describe(), levelIn, readApps };
}

/**
 * With `wanted`, exactly that level for all of `apps`, or an error. Without it, the deepest level that the identity
 * has in any of their namespaces. Costs a few access reviews, and reads nothing yet.
 */
export async function findEvidenceOrGap(
  target: Pick<Target, 'cluster'>,
  wanted: EvidenceLevel | undefined,
  apps: readonly App[],
): Promise<Evidence> {
  if (wanted === 'samples') return SAMPLES_ONLY;
  const cluster = await target.cluster?.();
  if (!cluster) {
    if (!wanted) return SAMPLES_ONLY;
    throw new UserError(
      `--evidence ${wanted} needs a cluster, and this target has none`,
      'use a kubeconfig, or leave it out',
    );
  }
  const levelIn = levelFinder(cluster, wanted ?? 'dry-run');
  const namespaces = apps.length > 0 ? [...new Set(apps.map(({ namespace }) => namespace))].sort() : [undefined];
  const reviewed = await tryRead(() => Promise.all(namespaces.map(levelIn)));
  if (reviewed.gap) return { level: 'samples', gap: reviewed.gap };
  const levels = reviewed.value;
  const lacking = namespaces.filter((_, index) => levels[index] !== wanted);
  if (wanted && lacking.length > 0) {
    const where = apps.length > 0 ? `in ${listSome(lacking.map(String))}` : "in the apps' namespaces";
    const fact = `--evidence ${wanted} needs rights that this identity lacks ${where} (${describeRights(wanted)})`;
    throw new UserError(fact, 'grant them as examples/rbac does, or choose a lower level');
  }
  const level = EVIDENCE_LEVELS.findLast((each) => levels.includes(each)) ?? 'samples';
  if (level === 'samples') return SAMPLES_ONLY;
  let opened: Promise<ClusterEvidence> | undefined;
  return {
    level,
    open() {
      opened ??= openCluster(cluster, level, levelIn);
      return opened;
    },
  };
}

/** For a command that cannot go on when the access reviews fail. */
export async function findEvidence(...question: Parameters<typeof findEvidenceOrGap>): Promise<Evidence> {
  const evidence = await findEvidenceOrGap(...question);
  if (evidence.gap) throw new UserError(describeReason(evidence.gap));
  return evidence;
}

// Which level of evidence an identity is allowed.

type Right = [verb: string, apiVersion: string, plural: string];

const READ_RELEASES: Right = ['list', 'v1', 'secrets'];

/** A Service tells the chart version, and unlike a Deployment or a Pod it does not hold the app's environment. */
const RIGHTS: Record<EvidenceLevel, Right[]> = {
  samples: [],
  cluster: [['list', 'v1', 'services']],
  releases: [READ_RELEASES],
  'dry-run': [READ_RELEASES, ['create', 'v1', 'pods'], ['patch', 'apps/v1', 'deployments']],
};

export function describeRights(level: EvidenceLevel): string {
  return RIGHTS[level].map(([verb, , plural]) => `${verb} ${plural}`).join(', ');
}

/** The result finds the deepest level, up to `most`, that is allowed in one namespace, or in all. */
function levelFinder(cluster: Cluster, most: EvidenceLevel): (namespace?: string) => Promise<EvidenceLevel> {
  const memo = createMemo<Promise<boolean>>();
  const candidates = EVIDENCE_LEVELS.filter((level) => isAtLeast(most, level)).reverse();

  function has(right: Right, namespace?: string): Promise<boolean> {
    const [verb, apiVersion, plural] = right;
    return memo([right, namespace], async () => {
      if (namespace !== undefined && (await has(right))) return true;
      const allowed = await cluster.allows(verb, { apiVersion, plural, namespace });
      if (allowed.gap?.kind === 'failure') throw new UserError(describeReason(allowed.gap));
      return !allowed.gap && allowed.value;
    });
  }

  return async (namespace) => {
    for (const level of candidates) {
      const answers = await Promise.all(RIGHTS[level].map((right) => has(right, namespace)));
      if (answers.every(Boolean)) return level;
    }
    return 'samples';
  };
}
