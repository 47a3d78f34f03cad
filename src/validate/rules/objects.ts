// What makes a deploy fail, but is no matter of one type: names, and how objects and their parts refer to each other.
import { at, isMap, listAt, mapAt, textAt } from '../../lib/data.ts';
import { type KubeObject, keyOf } from '../../render/manifest.ts';
import {
  containerPath,
  hasLabels,
  isEmptySelector,
  selects,
  type Workload,
  workloadsOf,
} from '../../render/workload.ts';
import { type Fault, type Finding, fault, faultFinding, finding, type Quote } from '../finding.ts';
import { formatFault } from '../schemas/formats.ts';

/** These names end up in a label of their Pods, some with a suffix. */
const NAME_LIMITS = new Map([
  ['batch/Job', 63],
  ['batch/CronJob', 52],
  ['apps/StatefulSet', 52],
]);

const SECRET_KEYS = new Map([
  ['kubernetes.io/tls', ['tls.crt', 'tls.key']],
  ['kubernetes.io/dockerconfigjson', ['.dockerconfigjson']],
  ['kubernetes.io/ssh-auth', ['ssh-privatekey']],
]);

/** An entry counts even when it is null, which the rules of a type do not see. */
function* secretFaults({ body }: KubeObject): Iterable<Fault> {
  const given = { ...mapAt(body, 'data'), ...mapAt(body, 'stringData') };
  for (const key of SECRET_KEYS.get(textAt(body, 'type')) ?? []) {
    if (!(key in given)) yield fault([], `lacks the entry ${key}, which its type needs`, 'add it');
  }
}

function nameFault({ group, kind, name, body, isHook }: KubeObject): Fault | undefined {
  if (!name) return isHook && at(body, 'metadata', 'generateName') ? undefined : fault([], 'is missing', 'give it one');
  if (typeof at(body, 'metadata', 'name') !== 'string') return fault([], 'is not a string', 'pipe it through quote');
  if (group === 'rbac.authorization.k8s.io' || group === 'policy') return undefined;
  const limit = NAME_LIMITS.get(`${group}/${kind}`) ?? Infinity;
  if (name.length > limit) return fault([], `is longer than ${limit} characters`, 'shorten it with trunc', 'length');
  return formatFault(group === '' && kind === 'Service' ? 'service-name' : 'name', name);
}

function* objectFaults(object: KubeObject): Iterable<Fault> {
  if (!object.kind || !at(object.body, 'apiVersion')) {
    yield fault([], 'lacks apiVersion or kind', 'check the "-" of the actions round them');
    return;
  }
  const badName = nameFault(object);
  if (badName) yield { ...badName, path: ['metadata', 'name'] };
  if (object.group === '' && object.kind === 'Secret') yield* secretFaults(object);
}

function* mountFaults(workload: Workload): Iterable<Fault> {
  const mountable = [
    ...listAt(workload.pod, 'spec', 'volumes').map((volume) => textAt(volume, 'name')),
    ...listAt(workload.object.body, 'spec', 'volumeClaimTemplates').map((claim) => textAt(claim, 'metadata', 'name')),
  ];
  for (const container of workload.containers) {
    for (const [index, mount] of listAt(container, 'volumeMounts').entries()) {
      if (mountable.includes(textAt(mount, 'name'))) continue;
      const path = [...containerPath(workload, container), 'volumeMounts', index, 'name'];
      yield fault(path, 'names no volume', 'add it under volumes');
    }
  }
}

function selectorFault({ object, labels }: Workload): string | undefined {
  const selector = at(object.body, 'spec', 'selector');
  if (object.kind === 'ReplicationController' && isMap(selector) && !hasLabels(labels, selector))
    return 'does not match';
  if (object.group !== 'apps') return undefined;
  if (isEmptySelector(selector)) return 'is missing, so it cannot match';
  return selects(selector, labels) ? undefined : 'does not match';
}

export function* checkObjects(objects: readonly KubeObject[], namespace: string, quote: Quote): Iterable<Finding> {
  const seen = new Set<string>();
  for (const object of objects) {
    for (const each of objectFaults(object)) yield faultFinding('object-invalid', object, each, quote);
    if (object.isHook || !object.name) continue;
    const key = keyOf(object, namespace);
    if (seen.has(key)) {
      const message = { fact: `two ${quote(object.kind)} objects have one name`, advice: 'give each its own' };
      yield finding('object-duplicate', object, message, ['metadata', 'name']);
    }
    seen.add(key);
  }
  // Other controllers complete their templates in ways of their own.
  for (const workload of workloadsOf(objects).filter(({ object }) => ['', 'apps', 'batch'].includes(object.group))) {
    const { object } = workload;
    for (const each of mountFaults(workload)) yield faultFinding('object-invalid', object, each, quote);
    const mismatch = selectorFault(workload);
    if (!mismatch) continue;
    const fact = `the ${quote(object.kind)}'s selector ${mismatch} its Pods' labels`;
    yield finding('controller-selector', object, { fact, advice: 'select labels that they have' }, [
      'spec',
      'selector',
    ]);
  }
}
