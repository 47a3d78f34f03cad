import { isDeepStrictEqual } from 'node:util';
import { attempt, isRefusal, type KubeApi, type Resource } from '../../clients/kube/api.ts';
import { listAt, mapAt, textAt } from '../../lib/data.ts';
import { MARK_ANNOTATIONS } from '../../model/annotations.ts';
import { API_VERSION, type LiveAppChart } from '../../model/appchart.ts';
import { UserError } from '../../model/problem.ts';
import { appChartResource, readAppChart } from '../appchart-resource.ts';
import { type AppChartStore, changedSincePlan } from '../registry-backed.ts';

export interface ClusterAppCharts extends AppChartStore {
  list(): Promise<LiveAppChart[]>;
  /** Of the object as it was last seen, even if that has been deleted since. */
  uidOf(name: string): string;
}

const FIELD_MANAGER = 'chartsync';

/** Undefined when nobody is on record as the writer of marks, as for those in a description. */
function wereMarksWrittenByOthers(resource: Resource): boolean | undefined {
  const writers = listAt(resource, 'metadata', 'managedFields').filter(
    (entry) => `f:${MARK_ANNOTATIONS.source}` in mapAt(entry, 'fieldsV1', 'f:metadata', 'f:annotations'),
  );
  return writers.length > 0 ? writers.every((entry) => textAt(entry, 'manager') !== FIELD_MANAGER) : undefined;
}

function timeOfOurWrite(resource: Resource): number | undefined {
  const ours = listAt(resource, 'metadata', 'managedFields').find(
    (entry) => textAt(entry, 'manager') === FIELD_MANAGER,
  );
  return Date.parse(textAt(ours, 'time')) / 1000 || undefined;
}

function finalizersOf(resource: Resource | undefined): string[] {
  return listAt(resource, 'metadata', 'finalizers').map(String);
}

function sameContent(a: LiveAppChart, b: LiveAppChart): boolean {
  const leftOut = { revision: '', writtenByOthers: undefined, writtenAt: undefined };
  return isDeepStrictEqual({ ...a, ...leftOut }, { ...b, ...leftOut });
}

export function clusterAppCharts(api: KubeApi, namespace: string): ClusterAppCharts {
  const collection = { apiVersion: API_VERSION, plural: 'appcharts', namespace };
  const seen = new Map<string, Resource>();
  const uidOf = (name: string) => textAt(seen.get(name), 'metadata', 'uid');
  const changed = (name: string) => changedSincePlan(`the AppChart ${name}`);

  function remember(resource: Resource): LiveAppChart {
    const record = { writtenByOthers: wereMarksWrittenByOthers(resource), writtenAt: timeOfOurWrite(resource) };
    // They are most of an object's size, and the server keeps them when an update leaves them out.
    delete mapAt(resource, 'metadata').managedFields;
    const live = { ...readAppChart(resource), ...record };
    seen.set(live.name, resource);
    return live;
  }

  async function get(name: string): Promise<LiveAppChart | undefined> {
    const resource = await api.get(collection, name);
    return resource && remember(resource);
  }

  /** The whole object that `live` was read from. Undefined when it is gone. */
  async function resourceOf({ name, revision }: LiveAppChart): Promise<Resource | undefined> {
    const known = seen.get(name);
    if (known && readAppChart(known).revision === revision) return known;
    const now = await get(name);
    if (now && now.revision !== revision) throw changed(name);
    return now && seen.get(name);
  }

  async function assertNamespaceExists(): Promise<void> {
    // Whoever may not ask has a Role in the namespace, or finds out at the first write.
    const found = await attempt(api.get({ apiVersion: 'v1', plural: 'namespaces' }, namespace));
    if (found.value || found.failure) return;
    throw new UserError(`the cluster has no namespace ${namespace}`, "name Epinio's with --namespace");
  }

  return {
    get,
    uidOf,

    async list() {
      seen.clear();
      const appCharts = await api.list(collection, remember);
      if (appCharts.length === 0) await assertNamespaceExists();
      return appCharts;
    },

    // The preconditions make it harmless to send a write twice. Whatever the last reply was, an earlier attempt may
    // have taken effect, so a failure counts only once the object has been read back.
    async write(appChart, marks, live) {
      const { name } = appChart;
      const existing = live && (await resourceOf(live));
      if (live && !existing) throw changed(name);
      const body = appChartResource(appChart, marks, namespace, existing);
      try {
        const request = { body, query: { fieldManager: FIELD_MANAGER }, repeatable: true };
        return remember(
          await (live ? api.call('update', collection, { ...request, name }) : api.call('create', collection, request)),
        );
      } catch (thrown) {
        if (!(thrown instanceof UserError) || isRefusal(thrown, 'Forbidden')) throw thrown;
        const { value: now, failure } = await attempt(get(name));
        if (now && sameContent(now, readAppChart(body))) return now;
        throw failure || now?.revision === live?.revision ? thrown : changed(name);
      }
    },

    async delete(live) {
      const { name } = live;
      const existing = await resourceOf(live);
      if (!existing) return [];
      const preconditions = { uid: uidOf(name), resourceVersion: textAt(existing, 'metadata', 'resourceVersion') };
      try {
        const body = { apiVersion: 'v1', kind: 'DeleteOptions', preconditions };
        return finalizersOf(await api.call('delete', collection, { name, body, repeatable: true }));
      } catch (thrown) {
        if (isRefusal(thrown, 'NotFound')) return [];
        if (!(thrown instanceof UserError)) throw thrown;
        const { value: now, failure } = await attempt(api.get(collection, name));
        if (!failure && (!now || textAt(now, 'metadata', 'deletionTimestamp'))) return finalizersOf(now);
        throw isRefusal(thrown, 'Conflict') ? changed(name) : thrown;
      }
    },
  };
}
