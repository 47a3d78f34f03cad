import type { SourceChart } from './chart.ts';
import type { Place } from './problem.ts';
import { type Reason, reason } from './reason.ts';
import type { Setting, SettingNote } from './setting.ts';
import { listSome } from './wording.ts';

export const API_VERSION = 'application.epinio.io/v1';

/** Where Epinio finds the Helm chart. An empty `helmRepo` makes `helmChart` a tarball URL. */
export interface Location {
  helmChart: string;
  helmRepo: string;
}

/** An AppChart's `spec`, with absent fields empty. */
export interface AppChartSpec extends Location {
  description: string;
  shortDescription: string;
  values: Record<string, string>;
  settings: Record<string, Setting>;
}

/** What chartsync records on each AppChart that it writes. */
export interface Marks {
  /** The AppChart that they were written for. Empty when that was edited, and absent in format 1. */
  name?: string;
  /** Empty when the repository had no remote and no `--owner`. */
  owner: string;
  /** The spec's file, or the folder of a chart that has no spec. */
  source: string;
  commit?: string;
  /** In a pinned environment, the commit whose lock was applied. `commit` is then the pinned one. */
  lockCommit?: string;
  /** It was applied with changes that the commit does not have. */
  dirty?: boolean;
  /** When the applied commit was made, in seconds since 1970. It orders two commits whose history is out of reach. */
  commitTime?: number;
  /** The environment that the run was for, where the repository declares any. */
  environment?: string;
  /** The content digest of a pushed chart. */
  digest?: string;
  /** The digest of the OCI manifest that held that content, so that one HEAD request shows whether it changed. */
  manifest?: string;
  keep?: boolean;
  /** The last writes, newest first. */
  history?: RecordedWrite[];
  /** The declared name, on an AppChart that the `versioned` policy named. */
  versionOf?: string;
  /** A short hash of each value that was public when it was written, with its key. */
  publicHashes?: string[];
  /** The AppChart became external, and the tags of its pushed chart are still to be removed. */
  cleanup?: boolean;
  /** The keys that the repository declared, which tell a dropped one from one that others added. */
  labelKeys?: string[];
  annotationKeys?: string[];
}

/** One write of an AppChart, as `history` shows it. */
export interface RecordedWrite {
  /** In UTC, to the second. Absent only for a write from before there was a record. */
  time?: string;
  /** Of the chart. Absent where the location names none. */
  version?: string;
  /** The commit that was applied. In a pinned environment, that is the commit of the lock file. */
  commit?: string;
  /** It was applied with changes that the commit does not have. */
  dirty?: boolean;
  by?: string;
  /** The link to the run of the CI. */
  run?: string;
  /** When this version last got other content, in this write or an earlier one. */
  overwrittenAt?: string;
}

export interface AppChart {
  name: string;
  spec: AppChartSpec;
  labels: Record<string, string>;
  /** Without the annotations that hold the marks. */
  annotations: Record<string, string>;
}

export interface LiveAppChart extends AppChart {
  /** Only where the target stores fields that Epinio's CRD lacks. No plan compares them. */
  settingNotes?: Record<string, SettingNote>;
  marks?: Marks;
  /** Why this AppChart is never written, even with `--adopt`. */
  untouchable?: Reason<'helm-release' | 'newer-format'>;
  /** It was deleted, and stays until these are removed. */
  awaitedFinalizers?: string[];
  /** Whether the API server's record of who wrote its marks lacks chartsync. Absent where there is no such record. */
  writtenByOthers?: boolean;
  /** When chartsync last wrote it, by that same record, in seconds since 1970. */
  writtenAt?: number;
  /** Changes whenever the object does; the precondition of every write. */
  revision: string;
  /** Apps that this identity cannot list may use it. */
  hiddenUsers?: boolean;
}

/** `release` is such as `the Helm release epinio`. */
export function belongsTo(release: string): Reason<'helm-release'> {
  return reason('helm-release', `it belongs to ${release}`);
}

export function describeDeletion(finalizers: readonly string[]): string {
  return `it is still being deleted, and waits for ${finalizers.length > 0 ? `the finalizer ${listSome(finalizers)}` : 'a finalizer'}`;
}

export const IN_USE_POLICIES = ['block', 'update', 'versioned'] as const;
export type InUsePolicy = (typeof IN_USE_POLICIES)[number];

/** An AppChart as the repository declares it. A pushed one has a `chart`, and no location until a target gives one. */
export interface DeclaredAppChart extends AppChart {
  chart?: SourceChart;
  settingNotes?: Record<string, SettingNote>;
  source: string;
  place: Place;
  inUse: InUsePolicy;
  keep: boolean;
  versionOf?: string;
  /** The version of its chart. Absent for an external chart that names no exact one. */
  version?: string;
  /** The version at which it may break apps' next deploys. */
  breakingVersion?: string;
  /** Ids of the `check` rules that are off for this chart. */
  skippedRules: string[];
  /** The keys of `spec.values` that someone else sets on the target. */
  ignoredValues?: string[];
  /** The keys of `spec.values` that are no secret. */
  publicValues?: string[];
  /** The commit that it was read from, in a pinned environment. */
  pinnedAt?: string;
  /** For a pinned external chart, the content digest that it was promoted with, and where the lock records that. */
  pinnedContent?: {
    digest: string;
    place?: Place;
    /** The download to compare it with has failed. */
    isUnchecked?: boolean;
  };
  /** Set when its pin is from format 1 of the lock, and so takes the work tree's overlay. */
  unpinnedOverlay?: {
    /** Whether the pinned commit has the same overlay. */
    isAsCommitted(): boolean;
  };
}

export function hasNoSpec({ source, chart }: DeclaredAppChart): boolean {
  return source === chart?.directory;
}

export interface App {
  namespace: string;
  name: string;
  /** The name of its AppChart. */
  chart: string;
  settings: Record<string, string>;
  /** As Epinio stores them: `domain` or `domain/path`. */
  routes: string[];
}

export function appId(app: App): string {
  return `${app.namespace}/${app.name}`;
}

export const NAME_RULE =
  'a name has at most 253 lower-case letters, digits, "-" and ".", with a letter or digit at each end and beside each "."';

/** A DNS-1123 subdomain. */
export function isAppChartName(name: string): boolean {
  return name.length <= 253 && name.split('.').every((label) => /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(label));
}

/** Fills in absent fields, and drops empty and unknown parts of settings, so that equal specs look equal. */
export function completeSpec(spec: Partial<AppChartSpec> = {}): AppChartSpec {
  const settings = Object.entries(spec.settings ?? {}).map(([name, { type, minimum, maximum, enum: choices }]) => [
    name,
    { type, ...(minimum && { minimum }), ...(maximum && { maximum }), ...(choices?.length ? { enum: choices } : {}) },
  ]);
  return {
    shortDescription: spec.shortDescription ?? '',
    description: spec.description ?? '',
    helmRepo: spec.helmRepo ?? '',
    helmChart: spec.helmChart ?? '',
    values: spec.values ?? {},
    settings: Object.fromEntries(settings),
  };
}
