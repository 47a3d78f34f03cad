// What every check gets, and what it gives.

import type { Release } from '../../epinio/release.ts';
import type { KubeObject } from '../../kube/objects.ts';
import type { Pair } from '../../kube/pairs.ts';
import { textAt } from '../../lib/data.ts';
import type { ClusterEvidence, EvidenceLevel } from '../../model/evidence.ts';
import type { Fault, Finding } from '../../model/finding.ts';
import { fault } from '../../model/finding.ts';
import type { Redactor } from '../../report/redactor.ts';
import type { SharedReads } from './shared-reads.ts';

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
  /** Whether `old` is what really is deployed, so that the API server's answers mean something. */
  isReal: boolean;
  /** Whether the chart has a `crds/` folder. */
  hasOwnCrds: boolean;
  usesLookup: boolean;
  level: EvidenceLevel;
  /** Both are absent at the level `samples`. */
  evidence?: ClusterEvidence;
  reads?: SharedReads;
  redactor: Redactor;
}

/** What a deploy takes of something that apps share. The judge settles these once all apps have been tried. */
export type Demand = Claim | QuotaShare;

export type Found = Finding | Demand;

/** Gives faults, risks and gaps. It throws only for a bug, or when the run is stopped. */
export type Check = (attempt: Attempt) => Found[] | Promise<Found[]>;

/** A name or a node port that only one app can have. */
export interface Claim {
  kind: 'claim';
  key: string;
  /** Whether an app of any namespace would contest it. */
  isClusterWide: boolean;
  /** For when it is contested. */
  fault: Fault;
}

/** How much more a deploy needs of one entry of a ResourceQuota. */
export interface QuotaShare {
  kind: 'quota';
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
