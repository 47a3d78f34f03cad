// Reads and writes AppCharts through the Kubernetes API, and records Events on them.

import { hostname } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import type { CoreV1Event } from '@kubernetes/client-node';
import { attempt, isRefusal, type Json, type KubeApi, type Resource } from '../../clients/kube/api.ts';
import { listAt, mapAt, textAt } from '../../lib/data.ts';
import { MARK_ANNOTATIONS } from '../../model/annotations.ts';
import { API_VERSION, type LiveAppChart } from '../../model/appchart.ts';
import type { Action } from '../../model/plan.ts';
import { UserError } from '../../model/problem.ts';
import { appChartResource, readAppChart } from '../appchart-resource.ts';
import { type AppChartStore, changedSincePlan } from '../registry-backed.ts';

interface ClusterAppCharts extends AppChartStore {
  list(): Promise<LiveAppChart[]>;
  /** Of the object as it was last seen, even if that has been deleted since. */
  lastUid(name: string): string;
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

function readFinalizers(resource: Resource | undefined): string[] {
  return listAt(resource, 'metadata', 'finalizers').map(String);
}

function sameContent(a: LiveAppChart, b: LiveAppChart): boolean {
  const leftOut = { revision: '', writtenByOthers: undefined, writtenAt: undefined };
  return isDeepStrictEqual({ ...a, ...leftOut }, { ...b, ...leftOut });
}

export function clusterAppCharts(api: KubeApi, namespace: string): ClusterAppCharts {
  const collection = { apiVersion: API_VERSION, plural: 'appcharts', namespace };
  const seen = new Map<string, Resource>();
  const lastUid = (name: string) => textAt(seen.get(name), 'metadata', 'uid');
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
  async function findResource({ name, revision }: LiveAppChart): Promise<Resource | undefined> {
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
    lastUid,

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
      const existing = live && (await findResource(live));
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
      const existing = await findResource(live);
      if (!existing) return [];
      const preconditions = { uid: lastUid(name), resourceVersion: textAt(existing, 'metadata', 'resourceVersion') };
      try {
        const body = { apiVersion: 'v1', kind: 'DeleteOptions', preconditions };
        return readFinalizers(await api.call('delete', collection, { name, body, repeatable: true }));
      } catch (thrown) {
        if (isRefusal(thrown, 'NotFound')) return [];
        if (!(thrown instanceof UserError)) throw thrown;
        const { value: now, failure } = await attempt(api.get(collection, name));
        if (!failure && (!now || textAt(now, 'metadata', 'deletionTimestamp'))) return readFinalizers(now);
        throw isRefusal(thrown, 'Conflict') ? changed(name) : thrown;
      }
    },
  };
}

const MAX_MESSAGE_LENGTH = 1000;

const REASONS: Record<Action, string> = {
  create: 'Created',
  update: 'Updated',
  replace: 'Replaced',
  delete: 'Deleted',
  kept: 'Kept',
  unchanged: 'Unchanged',
  blocked: 'Blocked',
};

export async function recordEvent(
  api: KubeApi,
  appChart: { namespace: string; name: string; uid: string },
  action: Action,
  message: string,
): Promise<void> {
  const now = new Date().toISOString();
  const body: Json<CoreV1Event> = {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { generateName: 'chartsync-' },
    involvedObject: { apiVersion: API_VERSION, kind: 'AppChart', ...appChart },
    type: action === 'blocked' ? 'Warning' : 'Normal',
    reason: REASONS[action],
    message: message.slice(0, MAX_MESSAGE_LENGTH),
    source: { component: 'chartsync', host: hostname() },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
  await api.call('create', { apiVersion: 'v1', plural: 'events', namespace: appChart.namespace }, { body });
}
