import type { EvidenceLevel } from '../model/evidence.ts';
import type { Plan } from '../model/plan.ts';

const BLIND_SPOTS: Record<EvidenceLevel, string> = {
  samples: "It cannot see the cluster's APIs or what each app last deployed; the level cluster adds those.",
  cluster:
    "It cannot see apps' releases and environments, or what the API server admits; releases and dry-run add those.",
  releases: 'It cannot see what the API server admits, or what lookup finds; dry-run adds those.',
  'dry-run': 'It cannot see whether the new Pods start and become ready.',
};

/** One line on what the verdicts about apps rest on. */
export function describeEvidence(level: EvidenceLevel): string {
  return `Evidence: ${level}. ${BLIND_SPOTS[level]}`;
}

/** Left out of a plan that judged no app. */
export function evidenceLine({ evidence, changes }: Plan): string[] {
  return evidence && changes.some(({ impact }) => impact?.groups.length) ? [describeEvidence(evidence)] : [];
}
