import { isRefusal, kubeApi, unlessForbidden } from '../../clients/kube/api.ts';
import { loadContext } from '../../clients/kube/kubeconfig.ts';
import { takeLease } from '../../clients/kube/lease.ts';
import { openSession } from '../../clients/kube/session.ts';
import type { ChartStore } from '../../clients/oci/registry.ts';
import { once } from '../../lib/memo.ts';
import { API_VERSION } from '../../model/appchart.ts';
import { isKnownRelease } from '../../model/epinio-version.ts';
import { failure, isFailure, limit, type Read } from '../../model/finding.ts';
import { parseServedUrl } from '../../model/location.ts';
import { messageOf, UserError } from '../../model/problem.ts';
import { describeReason } from '../../model/reason.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Installation, RolloutLock, Target } from '../../model/target.ts';
import type { Options } from '../../options/table.ts';
import { listAppsUsing, readApp, sharedListing } from '../apps.ts';
import { type AppChartStore, registryBacked } from '../registry-backed.ts';
import { clusterAppCharts, recordEvent } from './appcharts.ts';
import { openChartServers } from './chart-servers.ts';
import { assertEpinioNamespace, type EpinioServer, installationIds, readEpinioServer } from './epinio-server.ts';
import { connectRegistry, type RegistryAccess } from './registry.ts';
import { takeRolloutLock } from './rollout-lock.ts';

interface ClusterTarget extends Target {
  lockRollouts(): Promise<RolloutLock>;
}

const VERSION_UNNAMED = failure(
  'version-unknown',
  "Epinio's version is not known, since no Deployment epinio-server names it",
  'give its image a version as its tag, or its Pods the label app.kubernetes.io/version',
);

/** Turns a failed read into a gap (model/finding.ts): a `limit` if a right is missing, and otherwise a `failure`. */
async function orGap<T>(read: Promise<T>, code: string, lead = ''): Promise<Read<T>> {
  try {
    return { value: await read };
  } catch (thrown) {
    if (!(thrown instanceof UserError)) throw thrown;
    const kind = isRefusal(thrown, 'Forbidden') ? limit : failure;
    return { gap: kind(code, lead + thrown.message) };
  }
}

/** Epinio's resources through the Kubernetes API, and its charts in the registry that those name. */
export async function openClusterTarget(runtime: Runtime, options: Options): Promise<ClusterTarget> {
  const { namespace, lockTimeout } = options;
  const session = openSession(runtime, await loadContext(runtime, options), options.requestTimeout);
  const api = kubeApi(session);
  const appCharts = clusterAppCharts(api, namespace);
  const servers = openChartServers(runtime, options, session);
  const whenServed: AppChartStore = {
    ...appCharts,
    write: (appChart, ...rest) => servers.assertServes(appChart.spec).then(() => appCharts.write(appChart, ...rest)),
  };
  const listApps = () => api.list({ apiVersion: API_VERSION, plural: 'apps' }, readApp);
  const listAppsShared = sharedListing(async () => ({ apps: await listApps() }));
  const readServer = once(() => readEpinioServer(api, namespace));
  // Both are found once, so that charts go to the registry that the plan names, and a second `observe` is cheap.
  let server: Promise<Read<EpinioServer>> | undefined;
  let registry: RegistryAccess | undefined;

  function charts(): ChartStore {
    if (!registry) throw new Error('the registry is not known before observe()');
    if ('unknown' in registry) throw new UserError(registry.unknown);
    return registry.store;
  }

  const ids = once(async () => {
    const secretUid = registry && 'store' in registry ? registry.secretUid : undefined;
    return installationIds(api, { namespace, server: session.server }, { secretUid, epinioServer: readServer() });
  });

  async function observe(): Promise<Installation> {
    server ??= orGap(readServer(), 'version-unknown', "Epinio's version is not known: ");
    const known = server.then((read): EpinioServer => (read.gap ? {} : read.value));
    const [live, apps, access, { version, startedAt }] = await Promise.all([
      appCharts.list(),
      orGap(listApps(), 'apps-unknown'),
      registry ?? connectRegistry(runtime, options, session, known).then(servers.orThroughServer),
      known,
    ]);
    registry = access;
    const read = await server;
    if (!read.gap && !read.value.uid) await assertEpinioNamespace(api, namespace);
    const chartServers = await servers.observe(live, version, access);
    const inUse = new Set(live.map(({ spec }) => parseServedUrl(spec.helmChart)?.server));
    const serverFaults = [...(chartServers?.faults ?? [])].filter(([url]) => inUse.has(url));
    return {
      appCharts: live,
      apps: apps.gap ? [] : apps.value,
      appsUnknown: apps.gap?.fact,
      appsGap: apps.gap && isFailure(apps.gap) ? apps.gap : undefined,
      registry: 'unknown' in access ? { unknown: access.unknown } : { url: access.url },
      epinioVersion: version,
      versionGap: read.gap ?? (isKnownRelease(version) ? undefined : VERSION_UNNAMED),
      epinioStartedAt: startedAt,
      chartServers,
      limits: {},
      notes: [
        ...(read.gap ? [read.gap.fact] : []),
        ...serverFaults.map(([, fault]) => `AppCharts point at a chart server, but ${describeReason(fault)}`),
        ...('notes' in access ? access.notes : []),
      ],
    };
  }

  return {
    name: { kind: 'cluster', name: `namespace ${namespace} at ${session.server}` },
    observe,
    ...registryBacked(whenServed, charts, options.verify, ids),
    usersOf: async (name) => listAppsUsing((await listAppsShared()).apps, name),
    // Nothing is kept from one plan to the next, since `watch` outlives the cluster's CRDs.
    cluster: async () => (await import('./questions.ts')).clusterQuestions(api, () => unlessForbidden(readServer())),
    lock: () => takeLease(runtime, api, { namespace, lockTimeout }),
    lockRollouts: () => takeRolloutLock(runtime, api, { namespace, lockTimeout }),
    announce: (name, action, message) =>
      recordEvent(api, { namespace, name, uid: appCharts.lastUid(name) }, action, message).catch((thrown) =>
        runtime.log.warn(`no Event was recorded for ${name}: ${messageOf(thrown)}`),
      ),
    async close() {
      if (registry && 'store' in registry) await registry.store.close();
      await servers.close();
      await session.close();
    },
  };
}
