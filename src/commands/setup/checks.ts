// Whether each part of an installation works, with a next step for each that does not.
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Deployment, V1Pod, V1ResourceAttributes } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { installedServerUrl, openChartServer, SERVER_NAME } from '../../clients/chart-server.ts';
import { isAllowed, type Json, type KubeApi } from '../../clients/kube/api.ts';
import type { KubeContext } from '../../clients/kube/context.ts';
import type { KubeSession } from '../../clients/kube/session.ts';
import { findHelm } from '../../helm/helm.ts';
import { FIRST_WITH_PUSH, isKnownAtLeast, isKnownOlder } from '../../model/epinio-version.ts';
import { repositoryName } from '../../model/location.ts';
import type { Runtime } from '../../model/runtime.ts';
import { listSome } from '../../model/wording.ts';
import type { Options } from '../../options/table.ts';
import type { EpinioServer } from '../../targets/cluster/epinio-server.ts';
import { connectRegistry } from '../../targets/cluster/registry.ts';
import { accountName, DRY_RUN_WRITES, type IdentityName, type IdentitySettings, listRights } from './identities.ts';
import type { RbacRule } from './manifest.ts';
import { CHECKSUM_ANNOTATION, POD_LABELS } from './server.ts';

/** A run of `setup`, with the administrator's connection to the cluster. */
export interface SetupContext {
  runtime: Runtime;
  options: Options;
  context: KubeContext;
  session: KubeSession;
  api: KubeApi;
}

export interface SetupCheck {
  /** Only `failed` fails the run. */
  state: 'ok' | 'warning' | 'failed';
  subject: string;
  fact: string;
  wayOut?: string;
}

const PAUSE_MS = 1000;
/** The controller makes the first Pod within this time. */
const FIRST_POD_MS = 3000;
const REVIEWS_AT_ONCE = 8;

export function checkEpinio({ version }: EpinioServer): SetupCheck {
  const subject = 'Epinio';
  if (isKnownOlder(version, FIRST_WITH_PUSH)) {
    return { state: 'ok', subject, fact: `${version} gets chart folders from the chart server` };
  }
  if (isKnownAtLeast(version, FIRST_WITH_PUSH)) {
    return { state: 'ok', subject, fact: `${version} pulls chart folders from its registry` };
  }
  const wayOut =
    'give the image of epinio-server a version as its tag, or its Pods the label app.kubernetes.io/version';
  return { state: 'warning', subject, fact: 'its version is not known', wayOut };
}

export async function checkRegistry(
  { runtime, options, session }: SetupContext,
  epinio: EpinioServer,
): Promise<SetupCheck> {
  const subject = 'Registry';
  const access = await connectRegistry(runtime, options, session, Promise.resolve(epinio));
  if ('unknown' in access) return { state: 'failed', subject, fact: access.unknown };
  const answer = await access.store.resolve(repositoryName('chartsync-probe'), '0').finally(access.store.close);
  if (answer.state === 'unknown') return { state: 'failed', subject, fact: answer.reason };
  return { state: 'ok', subject, fact: `${access.url} takes Epinio's login` };
}

export async function checkHelm({ runtime, options }: SetupContext): Promise<SetupCheck> {
  const helm = await findHelm(runtime, options);
  await helm?.close();
  if (helm) return { state: 'ok', subject: 'Helm', fact: 'it runs on this machine' };
  const fact = 'it is not on PATH, so a plan from this machine cannot check a change to a chart in use';
  return { state: 'warning', subject: 'Helm', fact, wayOut: 'install Helm 3 or 4, or pass --helm' };
}

/** What Kubernetes says about Pods that will not start by waiting. */
function findStartFailure({ status }: Json<V1Pod>): string | undefined {
  const unscheduled = status?.conditions?.find(({ reason }) => reason === 'Unschedulable');
  const waiting = status?.containerStatuses?.[0]?.state?.waiting;
  const obstacle = unscheduled ?? (waiting?.reason === 'ContainerCreating' ? undefined : waiting);
  return obstacle && [obstacle.reason, obstacle.message].filter(Boolean).join(': ');
}

const isReady = (pod: Json<V1Pod>) =>
  pod.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');

/** During an upgrade, the earlier Pods still answer, or still fail. Neither says anything about the new ones. */
async function readServerPods({ api, options: { namespace } }: SetupContext) {
  const labelSelector = Object.entries(POD_LABELS)
    .map((pair) => pair.join('='))
    .join();
  const [deployment, all] = await Promise.all([
    api.get<V1Deployment>({ apiVersion: 'apps/v1', plural: 'deployments', namespace }, SERVER_NAME),
    api.list({ apiVersion: 'v1', plural: 'pods', namespace }, (pod: Json<V1Pod>) => pod, { labelSelector }),
  ]);
  const { metadata, spec, status } = deployment ?? {};
  const checksum = spec?.template.metadata?.annotations?.[CHECKSUM_ANNOTATION];
  const pods = all.filter((pod) => !pod.metadata?.deletionTimestamp && pod.status?.phase !== 'Failed');
  const current = pods.filter((pod) => pod.metadata?.annotations?.[CHECKSUM_ANNOTATION] === checksum);
  const conditions = status?.observedGeneration === metadata?.generation ? status?.conditions : [];
  const refused = conditions?.find(({ type }) => type === 'ReplicaFailure')?.message;
  return {
    count: pods.length,
    hasEarlier: current.length < pods.length,
    areReady: current.length > 0 && current.every(isReady),
    obstacle: refused ?? current.map(findStartFailure).find(Boolean),
  };
}

/** A server that this run has installed or changed gets `--request-timeout` to start. */
export async function checkServer(admin: SetupContext, isNew: boolean): Promise<SetupCheck> {
  const { runtime, options, session } = admin;
  const subject = 'Chart server';
  const url = installedServerUrl(options.namespace);
  const server = openChartServer(runtime, session, url, options.requestTimeout);
  const look = `see kubectl --namespace ${options.namespace} describe deployment ${SERVER_NAME}, and the logs of its Pods`;
  for (const start = Date.now(); ; await sleep(PAUSE_MS)) {
    runtime.stopping.throwIfAborted();
    // The Pods come first, so that an earlier one cannot answer and then be gone.
    const { count, hasEarlier, areReady, obstacle } = await readServerPods(admin);
    if (obstacle) {
      const wayOut = /Image/.test(obstacle) ? 'name a mirror of the image with chartsync setup --image IMAGE' : look;
      return { state: 'failed', subject, fact: `a Pod does not start (${obstacle})`, wayOut };
    }
    const { value: info, failure } = await server.describe();
    if (info && !hasEarlier) return { state: 'ok', subject, fact: `${url} hands out the charts of ${info.registry}` };
    if (isNew && Date.now() - start < (count > 0 ? options.requestTimeout : FIRST_POD_MS)) continue;
    if (failure && (!isNew || areReady))
      return { state: 'failed', subject, fact: failure.fact, wayOut: failure.wayOut };
    const fact = failure
      ? `it is installed, and does not answer yet: ${failure.fact}`
      : 'it still has Pods from before its last change';
    return { state: 'warning', subject, fact, wayOut: `run chartsync setup again in a minute, or ${look}` };
  }
}

function expandRule(
  { apiGroups, resources, resourceNames, verbs }: RbacRule,
  namespace?: string,
): V1ResourceAttributes[] {
  const objects = apiGroups.flatMap((group) =>
    resources.flatMap((path) => {
      const [resource, subresource] = path.split('/');
      return (resourceNames ?? [undefined]).map((name) => ({ group, resource, subresource, name, namespace }));
    }),
  );
  return objects.flatMap((object) => verbs.map((verb) => ({ ...object, verb })));
}

/** What an identity would get from another binding, and must not have. */
function forbiddenTo(name: IdentityName): RbacRule[] {
  const core = (verbs: string[], resources: string[]) => ({ apiGroups: [''], resources, verbs });
  const policies = {
    apiGroups: ['admissionregistration.k8s.io'],
    resources: ['validatingadmissionpolicies', 'validatingadmissionpolicybindings'],
    verbs: ['update', 'patch', 'delete'],
  };
  const forPlan = [
    core(['get', 'list'], ['secrets', 'pods']),
    { ...core(['get'], ['secrets']), resourceNames: ['registry-creds'] },
    core(['get', 'create'], ['pods/portforward', 'pods/exec', 'pods/proxy', 'services/proxy']),
    { apiGroups: ['application.epinio.io'], resources: ['appcharts'], verbs: ['create', 'update', 'patch', 'delete'] },
  ];
  return { plan: forPlan, 'dry-run': [policies], apply: [], rollout: [] }[name];
}

export async function checkIdentity(
  { api }: SetupContext,
  name: IdentityName,
  settings: IdentitySettings,
): Promise<SetupCheck> {
  const { namespace } = settings;
  const subject = `Identity ${name}`;
  const account = {
    user: `system:serviceaccount:${namespace}:${accountName(name)}`,
    groups: ['system:serviceaccounts', `system:serviceaccounts:${namespace}`, 'system:authenticated'],
  };
  async function listAnswered(isGranted: boolean, requests: V1ResourceAttributes[]): Promise<string> {
    const answers = await pLimit(REVIEWS_AT_ONCE).map(requests, (request) => isAllowed(api, request, account));
    const found = requests.filter((_, index) => answers[index] === isGranted);
    return listSome(
      found.map((each) => `${each.verb} ${[each.resource, each.subresource, each.name].filter(Boolean).join('/')}`),
    );
  }

  const { local, clusterWide } = listRights(name, settings);
  const everywhere = [...clusterWide, ...(name === 'dry-run' ? DRY_RUN_WRITES : [])];
  const needed = [
    ...local.flatMap((rule) => expandRule(rule, namespace)),
    ...everywhere.flatMap((rule) => expandRule(rule)),
  ];
  const missing = await listAnswered(false, needed);
  if (missing) {
    return {
      state: 'failed',
      subject,
      fact: `it may not ${missing}`,
      wayOut: "check that the cluster's authorizer uses RBAC",
    };
  }
  const extra = await listAnswered(
    true,
    forbiddenTo(name).flatMap((rule) => expandRule(rule, namespace)),
  );
  if (!extra) return { state: 'ok', subject, fact: `${accountName(name)} has the rights that it needs` };
  const wayOut = `remove the other binding that gives this to ${accountName(name)}, or to all service accounts`;
  return { state: 'failed', subject, fact: `it may also ${extra}`, wayOut };
}
