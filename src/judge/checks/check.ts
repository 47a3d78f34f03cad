// One deploy of one app, and what checks find in it.

import type { Release } from '../../epinio/release.ts';
import type { KubeObject } from '../../kube/objects.ts';
import type { Pair } from '../../kube/pairs.ts';
import { textAt } from '../../lib/data.ts';
import type { ClusterEvidence, EvidenceLevel } from '../../model/evidence.ts';
import type { Reason } from '../../model/reason.ts';
import type { BreakCode, GapCode } from '../../model/verdict.ts';
import type { Redactor } from '../../report/redactor.ts';

export interface Attempt {
  release: Release;
  /** What is deployed. Empty for an install. */
  old: readonly KubeObject[];
  /** What Helm would send. */
  objects: readonly KubeObject[];
  /** Both, with a placeholder for what differs at each deploy. */
  pairs: readonly Pair[];
  /** Whether its name differs at each deploy, so that it is always new. */
  isNamedAnew(object: KubeObject): boolean;
  /** Whether its content may come from a `lookup` that did not get the cluster. */
  isGuessed(object: KubeObject): boolean;
  level: EvidenceLevel;
  evidence?: ClusterEvidence;
  redactor: Redactor;
}

export interface Fault extends Reason<BreakCode> {
  /** The same for the same fault in another version of the chart. */
  key: string;
}

/** How much more a deploy needs of one entry of a ResourceQuota. */
export interface QuotaShare {
  namespace: string;
  quota: string;
  entry: string;
  /** What is free now. */
  room: number;
  /** While old and new Pods run side by side. */
  peak: number;
  /** Once the deploy is over. */
  lasting: number;
}

export interface Findings {
  faults: Fault[];
  quotaShares: QuotaShare[];
  gaps: Reason<GapCode>[];
  notes: string[];
}

export function noFindings(): Findings {
  return { faults: [], quotaShares: [], gaps: [], notes: [] };
}

export function fault(code: BreakCode, about: string, fact: string, wayOut?: string): Fault {
  return { code, key: `${code} ${about}`, fact, ...(wayOut && { wayOut }) };
}

export const quotaFault = (fact: string) => fault('quota-exceeded', '', fact, 'ask for less, or raise the quota');

/** For a change that no deployed app can take in place. */
export const MOVE_APPS = 'keep it as it is, or create the apps anew';

export function annotationList({ body }: KubeObject, annotation: string): string[] {
  const words = textAt(body, 'metadata', 'annotations', annotation).split(',');
  return words.map((word) => word.trim().toLowerCase()).filter(Boolean);
}

export const isKept = (object: KubeObject) => annotationList(object, 'helm.sh/resource-policy').includes('keep');

export const deletePoliciesOf = (hook: KubeObject) => annotationList(hook, 'helm.sh/hook-delete-policy');

/** When in this deploy Helm sends the object. Undefined for a hook of another event. */
export function phaseOf(object: KubeObject, { isUpgrade }: Release): 'pre' | 'main' | 'post' | undefined {
  if (!object.isHook) return 'main';
  const events = annotationList(object, 'helm.sh/hook');
  return (['pre', 'post'] as const).find((phase) => events.includes(`${phase}-${isUpgrade ? 'upgrade' : 'install'}`));
}
