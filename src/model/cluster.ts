// What can be asked of the Kubernetes cluster behind a target. Nothing here stores anything.

import { failure, type Gap, limit, type Read } from './finding.ts';
import type { Data } from './records.ts';

export interface ServedKind {
  apiVersion: string;
  kind: string;
  plural: string;
  isNamespaced: boolean;
}

/** What Epinio passes to every chart. Empty where the installation sets nothing. */
export interface EpinioClasses {
  ingress: string;
  gateway: string;
  tlsIssuer: string;
}

export interface ClusterFacts {
  kubeVersion: string;
  /** As the server writes it, such as `34+` on EKS. */
  kubeMinor: string;
  kinds: ServedKind[];
  /** API versions that are registered, and whose server did not list its kinds. */
  unlisted: string[];
  /** Absent when Epinio's Deployment cannot be read. */
  classes?: EpinioClasses;
  /** How long Epinio waits for a deploy. Absent when its Deployment does not show that. */
  deploySeconds?: number;
}

export interface Collection {
  apiVersion: string;
  plural: string;
  /** Absent for all namespaces, and for a kind that has none. */
  namespace?: string;
}

export interface Refusal {
  /**
   * `rejected` is about the object. `denied` is about our own rights, `no-dry-run` about a webhook that takes none,
   * and `unanswered` about the server, so those three say nothing about a chart.
   */
  kind: 'not-found' | 'exists' | 'rejected' | 'denied' | 'no-dry-run' | 'unanswered';
  /** May quote the object that was sent. */
  message: string;
  /** The fields that the server found fault with. */
  causes: { field: string; message: string }[];
}

export type Answer<T> =
  { value: T; warnings: string[]; refusal?: undefined } | { value?: undefined; warnings?: undefined; refusal: Refusal };

/**
 * For a refusal that says nothing about a chart. `subject` is what was asked about, such as `the nodes`.
 * Mask `message` first if it can hold a value.
 */
export function refusalToGap({ kind, message }: Pick<Refusal, 'kind' | 'message'>, subject: string): Gap {
  if (kind === 'no-dry-run') return limit('no-answer', `a webhook takes no dry run of ${subject}`);
  return kind === 'denied'
    ? limit('no-rights', `this identity may not ask about ${subject}`, 'run chartsync setup again, or grant that right')
    : failure('no-answer', `the cluster gave no answer about ${subject}: ${message}`, 'try again');
}

export function answerToRead<T>({ value, refusal }: Answer<T>, subject: string): Read<T> {
  return refusal ? { gap: refusalToGap(refusal, subject) } : { value };
}

export interface Selection {
  labels?: string;
  fields?: string;
  /** Leaves out everything but `metadata`. */
  metadataOnly?: boolean;
}

/** The three objects from which Helm computes its patch. */
export interface Update {
  deployed: Data;
  next: Data;
  live: Data;
}

/** A kubeconfig without credentials, through which a program can read objects and do nothing else. */
export interface ReadOnlyAccess {
  kubeconfig: string;
  /** The contents of the Secrets and ConfigMaps that were read through it. */
  contents: ReadonlySet<string>;
  close(): Promise<void>;
}

/** Stands in the error of a read through `ReadOnlyAccess` that got no answer about the object. */
export const READ_NOT_ANSWERED = 'chartsync could not read this';

/** The same, for a read that this identity has no right to. */
export const READ_DENIED = 'chartsync may not read this';

export interface Cluster {
  describe(): Promise<ClusterFacts>;
  /** The OpenAPI v3 document of one API version. An aggregated API may have none. */
  schemasOf(apiVersion: string): Promise<Read<Data | undefined>>;
  allows(verb: string, objects: Collection): Promise<Read<boolean>>;
  get(objects: Collection, name: string): Promise<Answer<Data>>;
  list(objects: Collection, selection?: Selection): Promise<Answer<Data[]>>;
  /** A dry run. Gives the object as it would be stored. */
  tryCreate(objects: Collection, body: Data): Promise<Answer<Data>>;
  /** A dry run of the patch that Helm 3 would send. Like Helm, it sends nothing when the patch is empty. */
  tryUpdate(objects: Collection, name: string, update: Update): Promise<Answer<Data>>;
  /** Why Helm 3 could not even compute that patch, or the server apply it. Sends no object, and needs `schemasOf`. */
  patchFault(update: Update): Promise<string | undefined>;
  openReadOnly(): Promise<ReadOnlyAccess>;
}
