import type { App, AppChart, LiveAppChart, Location, Marks } from './appchart.ts';
import type { Chart } from './chart.ts';
import type { Cluster } from './cluster.ts';
import type { Gap } from './finding.ts';
import { parseServedUrl } from './location.ts';
import type { Action, TargetName } from './plan.ts';
import type { Reason } from './reason.ts';

/** What a target cannot do, as data, so that the planner need not know which target it has. */
interface TargetLimits {
  /** It refuses to change the chart or location of an AppChart that apps use. */
  fixedWhileInUse?: boolean;
  /** It neither shows nor sets labels and annotations. */
  noMetadata?: boolean;
  /** It deletes and creates an AppChart to clear `helmRepo`, or to go between pushed and external. */
  recreatesToMove?: boolean;
  /** A pushed chart's tags go with its AppChart, even if another points at them. */
  alwaysRemovesTags?: boolean;
  /** It cannot look into its registry, so `inspect` only repeats the marks. */
  hidesStoredCharts?: boolean;
  /** It stands for no real installation, so external charts are not contacted. */
  neverProbes?: boolean;
}

/** Why a chart server hands out no charts. After `chart-server-unchecked`, it may still work for Epinio. */
export type ChartServerFault = Reason<'chart-server-absent' | 'chart-server-down' | 'chart-server-unchecked'>;

export interface ChartServers {
  /** The URL of the server that new content is served from. */
  url: string;
  /** By URL, for that server and for those that AppCharts point at. A server that works has no entry. */
  faults: ReadonlyMap<string, ChartServerFault>;
}

export interface Installation {
  appCharts: LiveAppChart[];
  apps: App[];
  /** Why apps could not be listed. Every AppChart then counts as in use. */
  appsUnknown?: string;
  /** The list of apps failed, and not for lack of rights. */
  appsGap?: Gap;
  /** `helmRepo` of pushed charts, or why it is not known. External AppCharts work without it. */
  registry: { url: string } | { unknown: string };
  epinioVersion?: string;
  /** Why the version is not known, on a target that has an Epinio. */
  versionGap?: Gap;
  /** When Epinio's server last started, in milliseconds since 1970. */
  epinioStartedAt?: number;
  /** Absent where the target cannot have one, and where Epinio needs none. */
  chartServers?: ChartServers;
  limits: TargetLimits;
  /** What this target cannot see, for the plan to say. */
  notes: string[];
}

/** What the target holds under one AppChart's name and one version. */
export type StoredChart =
  | { state: 'absent' }
  /** `digest` is absent when it is no readable chart. `usedByOthers`: another installation stored or shares it. */
  | { state: 'present'; digest?: string; manifest?: string; usedByOthers?: boolean }
  /** 401 or 403 from a registry that also answers so for a repository that does not exist yet. */
  | { state: 'denied'; reason: string }
  /** The read failed, or nothing can ever be stored under that name. */
  | { state: 'unknown'; reason: string };

/** Creates or changes one AppChart. */
export interface Put {
  /** Whole, with the labels and annotations of others merged in. */
  appChart: AppChart;
  /** With `chart`, the target adds `manifest` once it is stored. */
  marks: Marks;
  /** What the plan saw. The write fails if the target holds anything else. */
  live?: LiveAppChart;
  /** To store before the AppChart points at it. */
  chart?: Chart;
  /** What the plan saw under the chart's version. The push fails if other content has appeared there since. */
  stored?: StoredChart;
  /** Remove the tags of the formerly pushed chart, once the AppChart points elsewhere. */
  removeTags?: boolean;
  /** Throws when the write may no longer be made. To ask again after an upload, which can take long. */
  assertAllowed?(): Promise<void>;
}

export interface Removal {
  live: LiveAppChart;
  removeTags: boolean;
}

export interface WriteResult {
  warning?: string;
  /** Tags that the plan meant to remove are still there, and the warning says why. */
  leftTags?: boolean;
}

/** What keeps Epinio from downloading the chart at a chart server's URL. Undefined for any other location. */
export function serverFaultAt({ chartServers }: Installation, { helmChart }: Location): ChartServerFault | undefined {
  return chartServers?.faults.get(parseServedUrl(helmChart)?.server ?? '');
}

export interface Lock {
  /** Throws when the lock has been lost. Asked before each change. */
  assertHeld(): void;
  release(): Promise<void>;
}

/** One way to reach an installation. Failures are thrown as `UserError`s unless a type here has room for them. */
export interface Target {
  readonly name: TargetName;
  observe(): Promise<Installation>;
  /** Takes one request when the stored manifest is still the one that the marks of `live` record. */
  inspect(name: string, version: string, live: LiveAppChart | undefined): Promise<StoredChart>;
  /** Undefined when the chart is absent, or this target cannot show charts. */
  pull(name: string, version: string): Promise<Chart | undefined>;
  /** Whether its registry says that it has no chart at that location, which is on the registry's host. */
  lacks?(location: Location): Promise<boolean>;
  /** A fresh look at who uses an AppChart, as `namespace/name`. Throws when that cannot be known. */
  usersOf(name: string): Promise<string[]>;
  /** Absent where there is no cluster to ask. After `observe`. */
  cluster?(): Promise<Cluster>;
  /** Runs once before the first write, and throws if the writes cannot work. */
  prepare?(): Promise<void>;
  put(put: Put): Promise<WriteResult>;
  /** An AppChart that is already gone is a success. */
  remove(removal: Removal): Promise<WriteResult>;
  /** Keeps other applies out until released. */
  lock?(): Promise<Lock>;
  /** Records a finished change as a Kubernetes Event. Never throws. */
  announce?(name: string, action: Action, message: string): Promise<void>;
  close(): Promise<void>;
}

/** Marks a folder as a directory target, and holds its format version. */
export const DIRECTORY_TARGET_FILE = 'chartsync-target.json';

/** A deploy that was sent, and whose end nobody has seen. */
export interface SentDeploy {
  /** The revision of the app's Helm release before it. */
  revision: number;
  /** By the API server's clock, in milliseconds since 1970. */
  sentAt: number;
}

/** Keeps other rollouts out. It carries the deploys that are under way over to the next holder. */
export interface RolloutLock extends Lock {
  /** Whether another run held it when this one asked. */
  readonly waited: boolean;
  /** By `namespace/name`, also those of earlier holders. */
  readonly sent: ReadonlyMap<string, SentDeploy>;
  /** The API server's clock at its last reply. */
  now(): number;
  /** Resolves once the cluster has stored it, and throws if the lock is lost. */
  noteSent(app: string, revision: number): Promise<void>;
  /** Never throws: the next holder sees from the release that the deploy has ended. */
  noteEnded(app: string): Promise<void>;
}
