// Reads from the cluster what apps run, and what Epinio has stored about them.
import pLimit from 'p-limit';
import { mapInChunks } from '../epinio/app-state.ts';
import { listAppLabels, releaseName } from '../epinio/release.ts';
import { unlessMalformed } from '../kube/chart-values.ts';
import { type KubeObject, parseManifest, toObjects } from '../kube/objects.ts';
import { findWorkloads } from '../kube/workload.ts';
import { type Data, listAt, mapAt, readLabel, textAt } from '../lib/data.ts';
import { createMemo } from '../lib/memo.ts';
import { API_VERSION, type App, appId, type LiveAppChart } from '../model/appchart.ts';
import type { Answer, Collection, Selection } from '../model/cluster.ts';
import type { AppFacts, ClusterEvidence, HelmRelease } from '../model/evidence.ts';
import { UserError } from '../model/problem.ts';
import { groupBy } from '../model/records.ts';
import { type AppChartResource, readAppChart } from '../targets/appchart-resource.ts';
import { type AppResource, readApp } from '../targets/apps.ts';
import { type AppPods, activePods, readController, readPod } from './pods.ts';

/** An App as it is stored now. */
interface StoredApp extends App {
  image: string;
  createdAt: string;
}

/** It holds the app's environment. */
export interface AppSnapshot extends Pick<AppFacts, 'release' | 'isUnreadable' | 'data'> {
  /** Absent when the app was deleted. */
  stored?: StoredApp;
  /** Absent where the identity may not see Pods, which only status accepts. */
  running?: AppPods;
  isStaging: boolean;
}

export interface AppReader {
  /** For a few dozen apps at a time, in their order. Each namespace's Apps are listed only once. */
  snapshots(apps: readonly App[]): Promise<AppSnapshot[]>;
  /** With nothing from an earlier read. */
  snapshot(app: App): Promise<AppSnapshot>;
  release(app: App): Promise<AppFacts['release']>;
  /** Helm's record of the revision before `revision`, if it has one. */
  recordsBefore(app: App, revision: number): Promise<Data[]>;
  /** By `namespace/name`, without the apps whose Pods the identity may not see. */
  running(apps: readonly App[]): Promise<Map<string, AppPods>>;
  appChart(name: string): Promise<(LiveAppChart & { createdAt: string }) | undefined>;
}

export const NOTHING_RUNS: AppPods = { pods: [], controllers: [] };

export const GET_RIGHTS = 'run as the identity that chartsync setup --identity rollout installs';

const NAME = 'app.kubernetes.io/name';
const NAMES_AT_ONCE = 60;
const CONTROLLER_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet'];
const LISTS_AT_ONCE = 8;

const createdAt = (object: Data) => textAt(object, 'metadata', 'creationTimestamp');

function answered<T>({ value, refusal }: Answer<T>, { plural, namespace }: Collection): T | undefined {
  if (!refusal) return value;
  const next = refusal.kind === 'denied' ? GET_RIGHTS : 'try again';
  throw new UserError(`the cluster could not show ${plural} in the namespace ${namespace}: ${refusal.message}`, next);
}

function readStoredApp(found: Data | undefined): StoredApp | undefined {
  if (!found || textAt(found, 'metadata', 'deletionTimestamp')) return undefined;
  const image = textAt(found, 'spec', 'imageurl');
  return { ...readApp(found as unknown as AppResource), image, createdAt: createdAt(found) };
}

const hasJobEnded = (job: Data) =>
  listAt(job, 'status', 'conditions').some(
    (each) => textAt(each, 'status') === 'True' && ['Complete', 'Failed'].includes(textAt(each, 'type')),
  );

/** The apps in groups that one label selector can name. */
export function splitIntoBatches(apps: readonly App[]): App[][] {
  return [...groupBy(apps, ({ namespace }) => namespace).values()].flatMap((members) =>
    members.flatMap((_, index) => (index % NAMES_AT_ONCE ? [] : [members.slice(index, index + NAMES_AT_ONCE)])),
  );
}

/** The objects of a release. One whose manifest cannot be read has none, and the verdict says so. */
export function releasedObjects(release: HelmRelease | undefined): KubeObject[] {
  return unlessMalformed(() => toObjects(parseManifest(release?.manifest ?? ''))) ?? [];
}

const controllersIn = (namespace: string, kind: string) => ({
  apiVersion: 'apps/v1',
  plural: `${kind.toLowerCase()}s`,
  namespace,
});

/** A controller of an app's release whose Pods Epinio does not see, such as a worker with another component label. */
interface OtherWorkload {
  namespace: string;
  kind: string;
  name: string;
  selector: string;
}

function findOtherWorkloads(app: App, release: AppFacts['release']): OtherWorkload[] {
  const wanted = listAppLabels(app.name, app.namespace);
  return findWorkloads(releasedObjects(release))
    .filter(({ object: { group, kind, isHook } }) => group === 'apps' && CONTROLLER_KINDS.includes(kind) && !isHook)
    .filter(({ labels }) => wanted.some(([key, value]) => textAt(labels, key) !== value))
    .map(({ object: { kind, name, body } }) => ({
      namespace: textAt(body, 'metadata', 'namespace') || app.namespace,
      kind,
      name,
      selector: Object.entries(mapAt(body, 'spec', 'selector', 'matchLabels'))
        .map((pair) => pair.join('='))
        .join(','),
    }));
}

/** A rollout needs the rights to see Pods and builds, and status says what it can without them. */
export function createAppReader(
  evidence: Pick<ClusterEvidence, 'cluster' | 'readApps'>,
  epinioNamespace: string,
  { needsRights }: { needsRights: boolean },
): AppReader {
  const { cluster } = evidence;
  /** By `namespace/name`, as of the release that was read last. */
  const otherWorkloads = new Map<string, OtherWorkload[]>();

  async function readApps(apps: readonly App[]): Promise<AppFacts[]> {
    const facts = await evidence.readApps(apps);
    for (const [index, app] of apps.entries())
      otherWorkloads.set(appId(app), findOtherWorkloads(app, facts[index]?.release));
    return facts;
  }

  // Only one object can be absent. A list is empty then, so its 404 is a failure, such as that of a proxy.
  async function get(objects: Collection, name: string) {
    const answer = await cluster.get(objects, name);
    return answer.refusal?.kind === 'not-found' ? undefined : answered(answer, objects);
  }
  const appsIn = (namespace: string) => ({ apiVersion: API_VERSION, plural: 'apps', namespace });
  const listedApps = createMemo<Promise<Map<string, StoredApp | undefined>>>();
  const denied = new Set<string>();

  /** The objects that have the names of `batch` as a label, by that name. Undefined without the right to list them. */
  async function listByApp(objects: Collection, batch: readonly App[], labels: string[], isRequired = needsRights) {
    const key = `${objects.namespace}/${objects.plural}`;
    if (denied.has(key)) return undefined;
    const selector = [`${NAME} in (${batch.map(({ name }) => name).join(',')})`, ...labels].join(',');
    const answer = await cluster.list(objects, { labels: selector });
    if (isRequired || answer.refusal?.kind !== 'denied') {
      return groupBy(answered(answer, objects) ?? [], (each) => readLabel(each, NAME));
    }
    denied.add(key);
    return undefined;
  }

  async function readLabelledBatch(batch: readonly App[]): Promise<[string, AppPods][]> {
    const [{ name: first, namespace }] = batch as [App];
    const labels = listAppLabels(first, namespace).flatMap(([key, value]) => (key === NAME ? [] : `${key}=${value}`));
    const found = await listByApp({ apiVersion: 'v1', plural: 'pods', namespace }, batch, labels);
    if (!found) return [];
    const pods = batch.map(({ name }) => (found.get(name) ?? []).flatMap((pod) => readPod(pod) ?? []));
    const kinds = CONTROLLER_KINDS.filter((kind) => pods.flat().some(({ controller }) => controller.startsWith(kind)));
    const lists = await Promise.all(
      kinds.map(async (kind) => {
        const byApp = await listByApp(controllersIn(namespace, kind), batch, [], false);
        return [...(byApp?.values() ?? [])].flat().map((object) => readController(kind, object));
      }),
    );
    return batch.map((app, index) => {
      const own = pods[index] ?? [];
      const controllers = lists.flat().filter(({ id }) => own.some(({ controller }) => controller === id));
      return [appId(app), { pods: own, controllers }];
    });
  }

  const readLabelled = async (apps: readonly App[]) =>
    new Map((await Promise.all(splitIntoBatches(apps).map(readLabelledBatch))).flat());

  async function readOtherPods({ namespace, kind, name, selector }: OtherWorkload): Promise<AppPods> {
    async function list(objects: Collection, selection: Selection, isRequired: boolean) {
      const answer = await cluster.list(objects, selection);
      return !isRequired && answer.refusal?.kind === 'denied' ? [] : (answered(answer, objects) ?? []);
    }
    const [pods, controllers] = await Promise.all([
      list({ apiVersion: 'v1', plural: 'pods', namespace }, { labels: selector }, true),
      list(controllersIn(namespace, kind), { fields: `metadata.name=${name}` }, false),
    ]);
    return {
      pods: pods.flatMap((pod) => readPod(pod) ?? []).filter(({ controller }) => controller === `${kind} ${name}`),
      controllers: controllers.map((object) => readController(kind, object)),
    };
  }

  /** An app of which Epinio sees no Pod stays without any, since Epinio then does not redeploy it. */
  async function addOtherPods(labelled: ReadonlyMap<string, AppPods>): Promise<Map<string, AppPods>> {
    const entries = await pLimit(LISTS_AT_ONCE).map(labelled, async ([id, own]) => {
      const workloads = activePods(own.pods).length > 0 ? (otherWorkloads.get(id) ?? []) : [];
      const all = [own, ...(await Promise.all(workloads.map(readOtherPods)))];
      const running = {
        pods: all.flatMap(({ pods }) => pods),
        controllers: all.flatMap(({ controllers }) => controllers),
      };
      return [id, running] as const;
    });
    return new Map(entries);
  }

  async function findStaging(batch: readonly App[]): Promise<App[]> {
    const jobs = { apiVersion: 'batch/v1', plural: 'jobs', namespace: epinioNamespace };
    const found = await listByApp(jobs, batch, [`app.kubernetes.io/part-of=${batch[0]?.namespace}`]);
    return batch.filter(({ name }) => !(found?.get(name) ?? []).every(hasJobEnded));
  }

  async function fromList({ namespace, name }: App): Promise<StoredApp | undefined> {
    const all = await listedApps([namespace], async () => {
      const found = answered(await cluster.list(appsIn(namespace)), appsIn(namespace)) ?? [];
      return new Map(found.map((each) => [textAt(each, 'metadata', 'name'), readStoredApp(each)]));
    });
    return all.get(name);
  }

  async function snapshots(apps: readonly App[], readStored = fromList): Promise<AppSnapshot[]> {
    const [stored, labelled, staging] = await Promise.all([
      Promise.all(apps.map(readStored)),
      readLabelled(apps),
      Promise.all(splitIntoBatches(apps).map(findStaging)),
    ]);
    // After those, so that the release's status is as fresh as can be.
    const facts = await readApps(apps);
    const runs = await addOtherPods(labelled);
    return apps.map((app, index) => ({
      stored: stored[index],
      release: facts[index]?.release,
      isUnreadable: facts[index]?.isUnreadable,
      data: facts[index]?.data,
      running: runs.get(appId(app)),
      isStaging: staging.flat().includes(app),
    }));
  }

  return {
    async running(apps) {
      const labelled = await readLabelled(apps);
      const unread = apps.filter((app) => labelled.has(appId(app)) && !otherWorkloads.has(appId(app)));
      await mapInChunks(unread, readApps, () => {});
      return addOtherPods(labelled);
    },
    snapshots: (apps) => snapshots(apps),
    async snapshot(app) {
      const [found] = await snapshots([app], async () => readStoredApp(await get(appsIn(app.namespace), app.name)));
      return found as AppSnapshot;
    },
    release: async (app) => (await readApps([app]))[0]?.release,
    async recordsBefore({ namespace, name }, revision) {
      const labels = `owner=helm,status=superseded,name=${releaseName(name)},version=${revision - 1}`;
      const secrets = { apiVersion: 'v1', plural: 'secrets', namespace };
      return answered(await cluster.list(secrets, { labels }), secrets) ?? [];
    },
    async appChart(name) {
      const found = await get({ apiVersion: API_VERSION, plural: 'appcharts', namespace: epinioNamespace }, name);
      return found && { ...readAppChart(found as unknown as AppChartResource), createdAt: createdAt(found) };
    },
  };
}
