// Which level of evidence an identity is allowed.
import { createMemo } from '../lib/memo.ts';
import type { Cluster } from '../model/cluster.ts';
import { EVIDENCE_LEVELS, type EvidenceLevel, reaches } from '../model/evidence.ts';
import { UserError } from '../model/problem.ts';
import { sentenceOf } from '../model/reason.ts';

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

/** Gives the way to the deepest level, up to `most`, that is allowed in one namespace, or in all. */
export function levelFinder(cluster: Cluster, most: EvidenceLevel): (namespace?: string) => Promise<EvidenceLevel> {
  const memo = createMemo<Promise<boolean>>();
  const candidates = EVIDENCE_LEVELS.filter((level) => reaches(most, level)).reverse();

  function has(right: Right, namespace?: string): Promise<boolean> {
    const [verb, apiVersion, plural] = right;
    return memo([right, namespace], async () => {
      if (namespace !== undefined && (await has(right))) return true;
      const allowed = await cluster.allows(verb, { apiVersion, plural, namespace });
      if (allowed.gap?.kind === 'failure') throw new UserError(sentenceOf(allowed.gap));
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
