// What a verdict about an app is based on.
import type { App } from './appchart.ts';
import type { Cluster, ClusterFacts } from './cluster.ts';
import type { Gap } from './finding.ts';

/** Each level includes the ones before it. */
export const EVIDENCE_LEVELS = ['samples', 'cluster', 'releases', 'dry-run'] as const;
export type EvidenceLevel = (typeof EVIDENCE_LEVELS)[number];

export function isAtLeast(level: EvidenceLevel, wanted: EvidenceLevel): boolean {
  return EVIDENCE_LEVELS.indexOf(level) >= EVIDENCE_LEVELS.indexOf(wanted);
}

export interface ChartVersion {
  /** The name in Chart.yaml, which need not be the AppChart's. */
  chart: string;
  version: string;
}

/** The last revision of an app's Helm release. It holds the app's environment. */
export interface HelmRelease extends ChartVersion {
  /** Such as `deployed`, `failed` or `pending-upgrade`. */
  status: string;
  revision: number;
  /** In milliseconds since 1970. Absent for a rollback, whose chart is older than the revision. */
  deployedAt?: number;
  /** The objects, and then the hooks, as `helm template` prints them. */
  manifest: string;
  /** What Epinio passed. */
  values: Record<string, unknown>;
  /** The chart's defaults, as Helm would reuse them. */
  defaults: Record<string, unknown>;
  /** By path, a hash of each of the chart's templates and other files. A release does not store subcharts. */
  files: ReadonlyMap<string, string>;
}

/** What Epinio keeps in Secrets beside an App. A part is absent where its Secret is. */
export interface AppData {
  environment?: Record<string, string>;
  instances?: number;
  configurations?: { name: string; path: string }[];
}

/** A Secret with the label `epinio.io/routing`, and the DNS names of its `tls.crt`. */
export interface RoutingCertificate {
  secret: string;
  domains: readonly string[];
}

/** What the cluster shows of one app. */
export interface AppFacts {
  /** The level that the rights in its namespace allow. */
  level: EvidenceLevel;
  /** Why that is less than the run's level. */
  limitedBy?: string;
  /** The `helm.sh/chart` label of its objects: `CHART-VERSION`. Only at the level `cluster`. */
  chartLabel?: string;
  release?: HelmRelease;
  /** It has a release, which cannot be unpacked. */
  isUnreadable?: boolean;
  data?: AppData;
  /** Those of its namespace. */
  certificates?: readonly RoutingCertificate[];
}

export interface ClusterEvidence {
  cluster: Cluster;
  facts: ClusterFacts;
  levelIn(namespace: string): Promise<EvidenceLevel>;
  /** For a few dozen apps at a time, since releases are large. In the order of `apps`. Throws when a read fails. */
  readApps(apps: readonly App[]): Promise<AppFacts[]>;
}

export interface Evidence {
  level: EvidenceLevel;
  /** Absent at the level `samples`. Reads the cluster's version and APIs at the first call. */
  open?(): Promise<ClusterEvidence>;
  /** The failure for which the level is only `samples`. */
  gap?: Gap;
}

export const SAMPLES_ONLY: Evidence = { level: 'samples' };
