// Fresh looks at apps, through the cluster.
import { type Data, labelOf, mapAt, textAt } from '../lib/data.ts';
import { API_VERSION, type App, appId, type LiveAppChart } from '../model/appchart.ts';
import type { Answer, Collection } from '../model/cluster.ts';
import type { AppFacts, ClusterEvidence } from '../model/evidence.ts';
import { UserError } from '../model/problem.ts';
import { groupBy } from '../model/records.ts';
import { type AppResource, readApp } from '../targets/app-resource.ts';
import { type AppChartResource, readAppChart } from '../targets/appchart-resource.ts';
import { type Pod, readPod } from './pods.ts';

/** An App as it is stored now. */
export interface StoredApp extends App {
  image: string;
  createdAt: string;
}

/** It holds the app's environment. */
export interface Sight extends Pick<AppFacts, 'release' | 'data'> {
  /** Absent when the app was deleted. */
  stored?: StoredApp;
  pods: Pod[];
  isStaging: boolean;
}

export interface Lookout {
  /** For a few dozen apps at a time. In their order. */
  sights(apps: readonly App[]): Promise<Sight[]>;
  release(app: App): Promise<AppFacts['release']>;
  /** By `namespace/name`. */
  pods(apps: readonly App[]): Promise<Map<string, Pod[]>>;
  appChart(name: string): Promise<(LiveAppChart & { createdAt: string }) | undefined>;
}

const [NAME, PART_OF] = ['app.kubernetes.io/name', 'app.kubernetes.io/part-of'];
const NAMES_AT_ONCE = 60;

const createdAt = (object: Data) => textAt(object, 'metadata', 'creationTimestamp');

function answered<T>({ value, refusal }: Answer<T>, { plural, namespace }: Collection): T | undefined {
  if (!refusal || refusal.kind === 'not-found') return value;
  const next = refusal.kind === 'denied' ? 'grant it as examples/rbac/rollout.yaml does' : 'try again';
  throw new UserError(
    `the cluster could not show ${plural} in the namespace ${namespace}: ${refusal.message}; ${next}`,
  );
}

function isRunning(job: Data): boolean {
  const { conditions = [] } = mapAt(job, 'status') as { conditions?: Data[] };
  return !conditions.some(({ type, status }) => status === 'True' && (type === 'Complete' || type === 'Failed'));
}

export function lookoutOf({ cluster, readApps }: ClusterEvidence, epinioNamespace: string): Lookout {
  const get = async (objects: Collection, name: string) => answered(await cluster.get(objects, name), objects);

  /** What has Epinio's labels of these apps, by `namespace/name`. */
  async function labelled<T>(
    apps: readonly App[],
    where: (namespace: string) => Collection,
    more: string[],
    keep: (object: Data) => T | undefined,
  ) {
    const found = new Map(apps.map((app) => [appId(app), [] as T[]]));
    const lists = [...groupBy(apps, ({ namespace }) => namespace)].map(async ([namespace, members]) => {
      for (let start = 0; start < members.length; start += NAMES_AT_ONCE) {
        const names = members.slice(start, start + NAMES_AT_ONCE).map(({ name }) => name);
        const labels = [`${NAME} in (${names.join(',')})`, `${PART_OF}=${namespace}`, ...more].join(',');
        for (const object of answered(await cluster.list(where(namespace), { labels }), where(namespace)) ?? []) {
          const kept = keep(object);
          if (kept) found.get(`${namespace}/${labelOf(object, NAME)}`)?.push(kept);
        }
      }
    });
    await Promise.all(lists);
    return found;
  }

  const pods = (apps: readonly App[]) =>
    labelled(
      apps,
      (namespace) => ({ apiVersion: 'v1', plural: 'pods', namespace }),
      ['app.kubernetes.io/component=application'],
      readPod,
    );

  async function storedApp({ namespace, name }: App): Promise<StoredApp | undefined> {
    const found = await get({ apiVersion: API_VERSION, plural: 'apps', namespace }, name);
    if (!found || textAt(found, 'metadata', 'deletionTimestamp')) return undefined;
    return {
      ...readApp(found as unknown as AppResource),
      image: textAt(found, 'spec', 'imageurl'),
      createdAt: createdAt(found),
    };
  }

  return {
    pods,
    release: async (app) => (await readApps([app]))[0]?.release,
    async sights(apps) {
      const jobs = { apiVersion: 'batch/v1', plural: 'jobs', namespace: epinioNamespace };
      const [stored, allPods, builds] = await Promise.all([
        Promise.all(apps.map(storedApp)),
        pods(apps),
        labelled(apps, () => jobs, [], isRunning),
      ]);
      // Last, so that the release's status is as fresh as can be.
      const facts = await readApps(apps);
      return apps.map((app, index) => ({
        stored: stored[index],
        release: facts[index]?.release,
        data: facts[index]?.data,
        pods: allPods.get(appId(app)) ?? [],
        isStaging: Boolean(builds.get(appId(app))?.length),
      }));
    },
    async appChart(name) {
      const found = await get({ apiVersion: API_VERSION, plural: 'appcharts', namespace: epinioNamespace }, name);
      return found && { ...readAppChart(found as unknown as AppChartResource), createdAt: createdAt(found) };
    },
  };
}
