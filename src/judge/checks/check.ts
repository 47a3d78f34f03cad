// What every check gets and gives, and how it reads the cluster.
import { type Release, releaseName } from '../../epinio/release.ts';
import { type KubeObject, objectKey } from '../../kube/objects.ts';
import type { Pair } from '../../kube/pairs.ts';
import { at, type Data, textAt } from '../../lib/data.ts';
import { createMemo } from '../../lib/memo.ts';
import type { App } from '../../model/appchart.ts';
import { type Answer, type Cluster, type Collection, type Refusal, refusalToGap } from '../../model/cluster.ts';
import { type ClusterEvidence, type EvidenceLevel, isAtLeast } from '../../model/evidence.ts';
import { type Fault, type Finding, fault, type Gap, type Read } from '../../model/finding.ts';
import { groupBy } from '../../model/records.ts';
import type { Redactor } from '../../report/hide-values.ts';

/** One deploy of one app. */
export interface Attempt {
  release: Release;
  /** What is deployed. Empty for an install. */
  old: readonly KubeObject[];
  /** What Helm would send. */
  objects: readonly KubeObject[];
  /** Both, in the order of `objects`, with a placeholder for what differs at each deploy. */
  pairs: readonly Pair[];
  /** Whether its name differs at each deploy, so that it is always new. */
  isNamedAnew(object: KubeObject): boolean;
  /** Whether its content may come from a `lookup` that did not get the cluster. */
  isGuessed(object: KubeObject): boolean;
  /** Whether `old` is what really is deployed, so that the API server's answers mean something. */
  isReal: boolean;
  /** Whether the chart has a `crds/` folder. */
  hasOwnCrds: boolean;
  usesLookup(object: KubeObject): boolean;
  level: EvidenceLevel;
  /** Both are absent at the level `samples`. */
  evidence?: ClusterEvidence;
  reads?: SharedReads;
  redactor: Redactor;
}

/** The API server's answer for each object that it judged in a dry run. The rules judge all others. */
export type ServerVerdicts = ReadonlyMap<KubeObject, 'accepted' | 'refused'>;

/** What a deploy takes of something that apps share. The judge settles these once all apps have been tried. */
type Demand = Claim | QuotaShare;

export type CheckResult = Finding | Demand;

export const isDemand = (found: CheckResult): found is Demand => found.kind === 'claim' || found.kind === 'quota';

/** Gives faults, risks and gaps. It throws only for a bug, or when the run is stopped. */
export type Check = (attempt: Attempt, verdicts: ServerVerdicts) => CheckResult[] | Promise<CheckResult[]>;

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

export function quotaFault({ quota, entry }: Pick<QuotaShare, 'quota' | 'entry'>, fact: string): Fault {
  return fault('quota-exceeded', `${quota} ${entry}`, fact, 'ask for less, or raise the quota');
}

/** For a change that no deployed app can take in place. */
export const MOVE_APPS = 'keep it as it is, or create the apps anew';

export async function gather<T, F>(items: readonly T[], check: (item: T) => F[] | Promise<F[]>): Promise<F[]> {
  return (await Promise.all(items.map(check))).flat();
}

// One object in a deploy

export const isVolumeClaim = ({ group, kind }: KubeObject) => group === '' && kind === 'PersistentVolumeClaim';

export const apiVersionOf = ({ body }: KubeObject) => textAt(body, 'apiVersion');

export function findPair(object: KubeObject, { objects, pairs }: Attempt): Pair {
  return pairs[objects.indexOf(object)] ?? { after: object, isUpdate: false };
}

/** Names the object in the cause of a fault. */
export function identify(object: KubeObject, attempt: Attempt): string {
  return objectKey(findPair(object, attempt).after ?? object, attempt.release.namespace);
}

export function namespaceOf({ body }: KubeObject, { release }: Attempt): string {
  return textAt(body, 'metadata', 'namespace') || release.namespace;
}

/** Where the object is kept. Undefined when the cluster does not serve its kind in its version, or there is none. */
export function findCollection(object: KubeObject, attempt: Attempt): Collection | undefined {
  const apiVersion = apiVersionOf(object);
  const served = attempt.evidence?.facts.kinds.find(
    (each) => each.kind === object.kind && each.apiVersion === apiVersion,
  );
  const namespace = served?.isNamespaced ? namespaceOf(object, attempt) : undefined;
  return served && { apiVersion, plural: served.plural, namespace };
}

// How Helm treats it

export function annotationList({ body }: KubeObject, annotation: string): string[] {
  const words = textAt(body, 'metadata', 'annotations', annotation).split(',');
  return words.map((word) => word.trim().toLowerCase()).filter(Boolean);
}

export const isKept = (object: KubeObject) => annotationList(object, 'helm.sh/resource-policy').includes('keep');

export function isHookDeleted(hook: KubeObject, when: 'before-hook-creation' | 'hook-succeeded'): boolean {
  const policies = annotationList(hook, 'helm.sh/hook-delete-policy');
  return (policies.length > 0 ? policies : ['before-hook-creation']).includes(when);
}

/** When in this deploy Helm sends the object. Undefined for a hook of another event. */
export function findPhase(object: KubeObject, { isUpgrade }: Release): 'pre' | 'main' | 'post' | undefined {
  if (!object.isHook) return 'main';
  const events = annotationList(object, 'helm.sh/hook');
  return (['pre', 'post'] as const).find((phase) => events.includes(`${phase}-${isUpgrade ? 'upgrade' : 'install'}`));
}

export function ownershipMarks({ epinio, namespace }: Release) {
  return {
    labels: { 'app.kubernetes.io/managed-by': 'Helm' },
    annotations: {
      'meta.helm.sh/release-name': releaseName(epinio.appName),
      'meta.helm.sh/release-namespace': namespace,
    },
  };
}

/** Helm adopts an object that is there already only if it has this release's label and annotations. */
export function isOwnedBy(live: Data, release: Release): boolean {
  return Object.entries(ownershipMarks(release)).every(([key, marks]) =>
    Object.entries(marks).every(([name, value]) => at(live, 'metadata', key, name) === value),
  );
}

export function nameTaken(object: KubeObject, attempt: Attempt): Fault {
  const fact = `the ${attempt.redactor.name(object)} has the name of an object that exists, and that Helm may not take over`;
  return fault('name-taken', identify(object, attempt), fact, 'give it another name, or delete that object');
}

// Reads of the cluster

/** For fewer apps, a list saves nothing. */
const MIN_APPS_TO_LIST = 4;

/** Reads that the apps of one chunk share. It lasts for that chunk, and so does all that it holds. */
export interface SharedReads extends Pick<Cluster, 'get' | 'list'> {
  /** Gets an object of an app. Those of all apps are fetched together, where they have Epinio's label. */
  getOwn: Cluster['get'];
}

export function sharedReads(cluster: Cluster, apps: readonly App[]): SharedReads {
  const neighbours = groupBy(apps, ({ namespace }) => namespace);
  const [gets, lists] = [createMemo<Promise<Answer<Data>>>(), createMemo<Promise<Answer<Data[]>>>()];
  const list: Cluster['list'] = (objects, selection) =>
    lists([objects, selection], () => cluster.list(objects, selection));
  return {
    get: (objects, name) => gets([objects, name], () => cluster.get(objects, name)),
    list,
    async getOwn(objects, name) {
      const names = (neighbours.get(objects.namespace ?? '') ?? []).map((app) => app.name);
      const labels = `app.kubernetes.io/name in (${names})`;
      const listed = names.length < MIN_APPS_TO_LIST ? undefined : await list(objects, { labels });
      const value = listed?.value?.find((item) => textAt(item, 'metadata', 'name') === name);
      return value ? { value, warnings: [] } : cluster.get(objects, name);
    },
  };
}

interface ReadableKind extends Omit<Collection, 'namespace'> {
  isGlobal?: boolean;
  /** The lowest level that reads it, if that is not `cluster`. These can hold an app's environment. */
  level?: EvidenceLevel;
  /** The shipped identities may list it, and some may not get it. */
  isListed?: boolean;
}

const READABLE = {
  ConfigMap: { apiVersion: 'v1', plural: 'configmaps', level: 'releases' },
  LimitRange: { apiVersion: 'v1', plural: 'limitranges', isListed: true },
  Namespace: { apiVersion: 'v1', plural: 'namespaces', isGlobal: true, isListed: true },
  Node: { apiVersion: 'v1', plural: 'nodes', isGlobal: true, isListed: true },
  PersistentVolume: { apiVersion: 'v1', plural: 'persistentvolumes', isGlobal: true, isListed: true },
  PersistentVolumeClaim: { apiVersion: 'v1', plural: 'persistentvolumeclaims' },
  Pod: { apiVersion: 'v1', plural: 'pods', level: 'releases' },
  PriorityClass: { apiVersion: 'scheduling.k8s.io/v1', plural: 'priorityclasses', isGlobal: true },
  ResourceQuota: { apiVersion: 'v1', plural: 'resourcequotas', isListed: true },
  RuntimeClass: { apiVersion: 'node.k8s.io/v1', plural: 'runtimeclasses', isGlobal: true },
  Secret: { apiVersion: 'v1', plural: 'secrets', level: 'releases', isListed: true },
  Service: { apiVersion: 'v1', plural: 'services', isListed: true },
  ServiceAccount: { apiVersion: 'v1', plural: 'serviceaccounts' },
  StorageClass: { apiVersion: 'storage.k8s.io/v1', plural: 'storageclasses', isGlobal: true },
} satisfies Record<string, ReadableKind>;

export type Kind = keyof typeof READABLE;

export const isReadable = (kind: string): kind is Kind => Object.hasOwn(READABLE, kind);

/** The plan names its level once, so this gap is not reported for each app. */
export const BEYOND_LEVEL: Gap = { kind: 'limit', code: 'evidence', fact: 'this level of evidence does not read it' };

/** For a refusal that says nothing about the chart. */
export function gapFor({ kind, message }: Refusal, subject: string, { redactor, objects }: Attempt): Gap {
  return refusalToGap(
    { kind, message: kind === 'denied' ? '' : redactor.maskServerMessage(message, objects) },
    subject,
  );
}

async function read<T>(
  attempt: Attempt,
  kind: Kind,
  namespace: string | undefined,
  ask: (reads: SharedReads, collection: Collection) => Promise<Answer<T>>,
): Promise<Read<T>> {
  const { apiVersion, plural, isGlobal, level = 'cluster' }: ReadableKind = READABLE[kind];
  if (!attempt.reads || !isAtLeast(attempt.level, level)) return { gap: BEYOND_LEVEL };
  const { value, refusal } = await ask(attempt.reads, {
    apiVersion,
    plural,
    namespace: isGlobal ? undefined : namespace,
  });
  return refusal ? { gap: gapFor(refusal, plural, attempt) } : { value };
}

/** Without a namespace, those of all namespaces. */
export function readList(attempt: Attempt, kind: Kind, namespace?: string): Promise<Read<Data[]>> {
  const selection = kind === 'Pod' ? { metadataOnly: true } : undefined;
  return read(attempt, kind, namespace, (reads, collection) => reads.list(collection, selection));
}

/** The value is undefined only when Kubernetes says that there is no such object. */
export function readObject(attempt: Attempt, kind: Kind, namespace: string, name: string) {
  const { isListed }: ReadableKind = READABLE[kind];
  return read<Data | undefined>(attempt, kind, namespace, async (reads, collection) => {
    if (isListed) {
      const listed = await reads.list(collection, { fields: `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}` });
      return listed.refusal ? listed : { ...listed, value: listed.value[0] };
    }
    // No object has a name that cannot stand in a path, and the server would refuse the question.
    const answer = /[/%]|^\.{0,2}$/.test(name) ? undefined : await reads.get(collection, name);
    return !answer || answer.refusal?.kind === 'not-found' ? { value: undefined, warnings: [] } : answer;
  });
}
