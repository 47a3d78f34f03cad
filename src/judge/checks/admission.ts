// Does the namespace admit the new Pods and objects? Pod Security, limit ranges and quotas decide that.
// A dry run asks about one object beside all that exist now, so the sums for a quota are always our own.

import { type KubeObject, parseQuantity, requestedBytes } from '../../kube/objects.ts';
import { podSecurityViolations } from '../../kube/pod-security.ts';
import { findWorkloads, listContainers, modelRollout, type WorkloadRollout } from '../../kube/workload.ts';
import { at, type Data, listAt, mapAt, readLabel, textAt } from '../../lib/data.ts';
import { type Finding, fault, risk } from '../../model/finding.ts';
import {
  type Attempt,
  type CheckResult,
  findCollection,
  findPair,
  findPhase,
  gapFor,
  identify,
  isVolumeClaim,
  namespaceOf,
  type QuotaShare,
  quotaFault,
  readList,
  readObject,
  type ServerVerdicts,
} from './check.ts';
import { faultsIn, serverFor, tryPod } from './dry-run.ts';

/** Against rounding in sums such as 0.1 + 0.2. */
export const TOLERANCE = 1 + 1e-9;
const ENFORCE = 'pod-security.kubernetes.io/enforce';

/** What one Pod counts against an entry of a quota, such as `limits.cpu`. */
export function podUsage(pod: unknown, entry: string): number {
  if (entry === 'pods' || entry === 'count/pods') return 1;
  const [, bound = 'requests', resource = ''] = /^(?:(requests|limits)\.)?(.*)$/.exec(entry) ?? [];
  const amount = (container: unknown) =>
    parseQuantity(at(container, 'resources', bound, resource) ?? at(container, 'resources', 'limits', resource));
  const starters = listAt(pod, 'spec', 'initContainers');
  const sidecars = starters.filter((container) => textAt(container, 'restartPolicy') === 'Always');
  const running = [...listAt(pod, 'spec', 'containers'), ...sidecars].reduce(
    (sum: number, each) => sum + amount(each),
    0,
  );
  return Math.max(running, ...starters.map(amount));
}

// Limit ranges

/** The items of the namespace's LimitRanges for one type, such as `Container`. */
export function limitsFor(type: string, ranges: readonly Data[]): unknown[] {
  return ranges.flatMap((range) => listAt(range, 'spec', 'limits')).filter((item) => at(item, 'type') === type);
}

/** The Pod with the requests and limits that its containers get by default. */
function withDefaults(pod: Data, ranges: readonly Data[]): Data {
  const defaults = (field: string) =>
    Object.assign({}, ...limitsFor('Container', ranges).map((item) => mapAt(item, field)));
  const complete = (list: string) =>
    listAt(pod, 'spec', list).map((container) => {
      const [limits, requests] = ['limits', 'requests'].map((bound) => mapAt(container, 'resources', bound));
      const resources = {
        limits: { ...defaults('default'), ...limits },
        requests: { ...defaults('defaultRequest'), ...limits, ...requests },
      };
      return { ...mapAt(container), resources };
    });
  const spec = {
    ...mapAt(pod, 'spec'),
    containers: complete('containers'),
    initContainers: complete('initContainers'),
  };
  return { ...pod, spec };
}

function* limitViolations(pod: Data, ranges: readonly Data[]): Iterable<string> {
  const alone = listContainers(pod).map((container) => ({ spec: { containers: [container] } }));
  for (const [type, parts] of Object.entries({ Container: alone, Pod: [pod] })) {
    for (const [item, part] of limitsFor(type, ranges).flatMap((item) => parts.map((part) => [item, part]))) {
      const bounds = ['min', 'max', 'default', 'maxLimitRequestRatio'].map((field) => mapAt(item, field));
      for (const resource of Object.keys(Object.assign({}, ...bounds))) {
        const [min = 0, max = 0, standard = 0, ratio = 0] = bounds.map((bound) => parseQuantity(bound[resource]));
        const [request, limit] = [podUsage(part, `requests.${resource}`), podUsage(part, `limits.${resource}`)];
        const what = `the ${resource} of a ${type === 'Pod' ? 'Pod' : 'container'}`;
        if (request * TOLERANCE < min) yield `${what} is below the minimum of a LimitRange`;
        if (max && Math.max(request, limit) > max * TOLERANCE) yield `${what} is above the maximum of a LimitRange`;
        else if (limit === standard && standard && request > limit) yield `${what} is above its default limit`;
        if (ratio && limit > request * ratio * TOLERANCE) yield `${what} has a limit too far above its request`;
      }
    }
  }
}

// Quotas

/** Which Pods a scoped quota counts is left to the dry run. */
const isUnscoped = (quota: Data) => listAt(quota, 'spec', 'scopes').length === 0 && !at(quota, 'spec', 'scopeSelector');

type Growth = Pick<QuotaShare, 'peak' | 'lasting'>;

function sharesIn(quotas: readonly Data[], measureGrowth: (entry: string, used: number) => Growth): QuotaShare[] {
  return quotas.filter(isUnscoped).flatMap((quota) =>
    Object.entries(mapAt(quota, 'status', 'hard')).map(([entry, hard]) => {
      const used = parseQuantity(at(quota, 'status', 'used', entry));
      const [namespace, name] = [textAt(quota, 'metadata', 'namespace'), textAt(quota, 'metadata', 'name')];
      const room = parseQuantity(hard) * TOLERANCE - used;
      return { kind: 'quota', namespace, quota: name, entry, room, ...measureGrowth(entry, used) };
    }),
  );
}

const isExceeded = ({ peak, room }: QuotaShare) => peak > 0 && peak > room;

/** A quota of CPU or memory takes no container that leaves its amount open. */
function* unstatedAmounts(pod: Data, quotas: readonly Data[]): Iterable<string> {
  for (const entry of quotas.filter(isUnscoped).flatMap((quota) => Object.keys(mapAt(quota, 'status', 'hard')))) {
    const [, bound = 'requests', resource] = /^(?:(requests|limits)\.)?(cpu|memory)$/.exec(entry) ?? [];
    if (
      resource &&
      listContainers(pod).some((container) => at(container, 'resources', bound, resource) === undefined)
    ) {
      yield `a container has no ${bound}.${resource}, which a ResourceQuota demands`;
    }
  }
}

/** `admitted` is the new Pod with the namespace's defaults. */
export function podShares(quotas: readonly Data[], rollout: WorkloadRollout, admitted: unknown): QuotaShare[] {
  const { workload, old, oldPods, newPods, needed, oldPodsBeside } = rollout;
  return sharesIn(quotas, (entry, used) => {
    const each = podUsage(admitted, entry);
    // What neither template names, the old Pods got from the same defaults.
    const eachOld = podUsage(old?.pod, entry) || (podUsage(workload.pod, entry) ? 0 : each);
    const freed = Math.min(used, oldPods * eachOld);
    const peak = Math.max(...[1, needed].map((nth) => oldPodsBeside(nth) * eachOld + nth * each)) - freed;
    return { peak, lasting: workload.object.isHook ? 0 : newPods * each - freed };
  }).filter(({ entry }) => podUsage(admitted, entry) > 0);
}

/** By default, a Deployment with this many Pods stops an old one before it needs room for a new one. */
const ROLLS_IN_PLACE = 4;

function checkPodQuotas(
  quotas: readonly Data[],
  rollout: WorkloadRollout,
  admitted: Data,
  attempt: Attempt,
): CheckResult[] {
  const shares = podShares(quotas, rollout, admitted);
  // Without the Helm release one instance is assumed, and more of them may need less room.
  const { workload, old } = rollout;
  const withMany =
    attempt.isReal || !old ? shares : podShares(quotas, modelRollout(workload, old, ROLLS_IN_PLACE), admitted);
  const exceeded = shares.filter(isExceeded).map((share) => {
    const { quota, entry } = share;
    const fact = `the new Pods of the ${attempt.redactor.name(workload.object)} exceed ${entry} of the ResourceQuota ${quota}`;
    const isProven = withMany.some((each) => each.quota === quota && each.entry === entry && isExceeded(each));
    return isProven ? quotaFault(share, fact) : risk(`unless the app has several instances, ${fact}`);
  });
  return [...exceeded, ...shares.filter((share) => share.lasting > 0 && !isExceeded(share))];
}

// Pods

/** What admission would say, told from the namespace's labels, limit ranges and quotas. */
async function admitByRules(
  { workload }: WorkloadRollout,
  attempt: Attempt,
  ranges: Data[],
  quotas: Data[],
): Promise<Finding[]> {
  const read = await readObject(attempt, 'Namespace', '', namespaceOf(workload.object, attempt));
  const [standard, version] = read.gap
    ? []
    : [readLabel(read.value, ENFORCE), readLabel(read.value, `${ENFORCE}-version`)];
  const findViolations = (template: Data) => {
    const pod = withDefaults(template, ranges);
    const insecure = podSecurityViolations(pod, standard, version).map(
      (each) => `Pod Security ${standard} forbids ${each}`,
    );
    return [...insecure, ...limitViolations(pod, ranges), ...unstatedAmounts(pod, quotas)];
  };
  // A Pod that no deploy has started, such as that of `helm test`, shows nothing about the namespace.
  const admitted = findWorkloads(attempt.old).filter(
    ({ object }) =>
      object.kind !== 'CronJob' &&
      [true, false].some((isUpgrade) => findPhase(object, { ...attempt.release, isUpgrade })),
  );
  const found = [...new Set(findViolations(workload.pod))].map((violation) => {
    const fact = `its namespace refuses the Pods of the ${attempt.redactor.name(workload.object)}: ${violation}`;
    // The rule may be newer than the deployed Pods, or something exempts them, or a webhook completes them.
    return admitted.some(({ pod }) => findViolations(pod).includes(violation))
      ? risk(`unless it admits them as it did the deployed Pods, ${fact}`)
      : fault('pod-refused', `${identify(workload.object, attempt)} ${violation}`, fact);
  });
  return read.gap ? [read.gap, ...found] : found;
}

/** With `lacksReference`, a missing object has been reported already, and the server's refusal would repeat that. */
export async function checkAdmission(
  rollout: WorkloadRollout,
  attempt: Attempt,
  verdicts: ServerVerdicts,
  lacksReference: boolean,
) {
  const { object, pod } = rollout.workload;
  const namespace = namespaceOf(object, attempt);
  const subject = () => `a Pod of the ${attempt.redactor.name(object)}`;
  const server = object.kind === 'Pod' ? undefined : serverFor(attempt);
  const [answer, quotas] = await Promise.all([
    server && tryPod(rollout.workload, attempt, server),
    readList(attempt, 'ResourceQuota', namespace),
  ]);
  const found: CheckResult[] = [];
  const refusal = answer?.refusal;
  if (refusal?.kind === 'rejected') {
    // The server counted every old Pod. That is right only where they all stay until a new one is ready.
    const isMiscounted = /exceeded quota/.test(refusal.message) && rollout.oldPodsBeside(1) < rollout.oldPods;
    // The default account stands in for one that comes with the chart.
    const isAboutReference = lacksReference
      ? /(serviceaccount|RuntimeClass) "[^"]*" not found|no PriorityClass/.test(refusal.message)
      : /serviceaccount "default" not found/.test(refusal.message);
    if (!isMiscounted && !isAboutReference) return faultsIn(refusal, object, attempt, subject(), 'pod-refused');
  } else if (refusal && refusal.kind !== 'not-found' && refusal.kind !== 'exists') {
    found.push(gapFor(refusal, subject(), attempt));
  }
  if (answer?.value) return quotas.gap ? [quotas.gap] : checkPodQuotas(quotas.value, rollout, answer.value, attempt);

  const ranges = await readList(attempt, 'LimitRange', namespace);
  // The defaults of a limit range decide what a quota sees, so neither is judged without the other.
  const [knownRanges, knownQuotas] = ranges.gap ? [[], []] : [ranges.value, quotas.gap ? [] : quotas.value];
  return [
    ...found,
    ...[quotas, ranges].flatMap(({ gap }) => gap ?? []),
    ...(object.kind === 'Pod' && verdicts.has(object)
      ? []
      : await admitByRules(rollout, attempt, knownRanges, knownQuotas)),
    ...checkPodQuotas(knownQuotas, rollout, withDefaults(pod, knownRanges), attempt),
  ];
}

// Other objects

const BY_CLASS = /^(.+)\.storageclass\.storage\.k8s\.io\/(.+)$/;

export function defaultClassIn(classes: readonly Data[]): Data | undefined {
  const isDefault = (each: Data) =>
    at(each, 'metadata', 'annotations', 'storageclass.kubernetes.io/is-default-class') === 'true';
  const created = (each: Data) => textAt(each, 'metadata', 'creationTimestamp');
  return classes.filter(isDefault).sort((a, b) => created(b).localeCompare(created(a)))[0];
}

function claimUsage(claim: unknown, entry: string, defaultClass: string): number {
  const [, wanted, resource = entry] = BY_CLASS.exec(entry) ?? [];
  if (wanted && wanted !== (at(claim, 'spec', 'storageClassName') ?? defaultClass)) return 0;
  return resource === 'requests.storage'
    ? requestedBytes(claim)
    : Number(/^(count\/)?persistentvolumeclaims$/.test(resource));
}

function objectUsage(object: KubeObject, plural: string, entry: string, defaultClass: string): number {
  const { kind, group, body } = object;
  if (isVolumeClaim(object)) return claimUsage(body, entry, defaultClass);
  const type = kind === 'Service' ? textAt(body, 'spec', 'type') : '';
  const hasNodePorts =
    /^(NodePort|LoadBalancer)$/.test(type) && at(body, 'spec', 'allocateLoadBalancerNodePorts') !== false;
  if (entry === 'services.nodeports') return hasNodePorts ? listAt(body, 'spec', 'ports').length : 0;
  if (entry === 'services.loadbalancers') return Number(type === 'LoadBalancer');
  const counted = group ? [`count/${plural}.${group}`] : [`count/${plural}`, plural];
  const claims = listAt(body, 'spec', 'volumeClaimTemplates').map((claim) => claimUsage(claim, entry, defaultClass));
  const replicas = Number(at(body, 'spec', 'replicas') ?? 1);
  return claims.reduce((sum, each) => sum + each * replicas, Number(kind !== 'Pod' && counted.includes(entry)));
}

/** For what is new or grows, and for the Secret in which Helm stores each revision of the release. */
export async function checkObjectQuotas(attempt: Attempt): Promise<CheckResult[]> {
  const { namespace } = attempt.release;
  const quotas = await readList(attempt, 'ResourceQuota', namespace);
  if (quotas.gap) return [quotas.gap];
  const isByClass = quotas.value.some((quota) =>
    Object.keys(mapAt(quota, 'status', 'hard')).some((entry) => BY_CLASS.test(entry)),
  );
  const classes = isByClass ? await readList(attempt, 'StorageClass') : undefined;
  if (classes?.gap) return [classes.gap];
  const defaultClass = classes ? textAt(defaultClassIn(classes.value), 'metadata', 'name') : '';

  function measureGrowth(object: KubeObject, entry: string): number {
    const place = findCollection(object, attempt);
    if (object.isHook || place?.namespace !== namespace) return 0;
    const { before, isUpdate } = findPair(object, attempt);
    const usage = (each: KubeObject) => objectUsage(each, place.plural, entry, defaultClass);
    return Math.max(0, usage(object) - (before && isUpdate ? usage(before) : 0));
  }
  const shares = sharesIn(quotas.value, (entry) => {
    const growth = attempt.objects.reduce((sum, object) => sum + measureGrowth(object, entry), 0);
    return { peak: growth + Number(/^(count\/)?secrets$/.test(entry)), lasting: growth };
  });
  return shares.flatMap((share): CheckResult[] => {
    if (!isExceeded(share)) return share.lasting > 0 ? [share] : [];
    const what = share.lasting > 0 ? 'what this deploy adds' : "the Secret of Helm's next release";
    return [quotaFault(share, `${share.entry} of the ResourceQuota ${share.quota} has no room for ${what}`)];
  });
}
