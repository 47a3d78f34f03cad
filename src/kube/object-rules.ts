// What makes a deploy fail, but is no matter of one type: names, and how objects and their parts refer to each other.
import { at, isMap, listAt, mapAt, textAt } from '../lib/data.ts';
import { formatFault } from './formats.ts';
import { type FieldPath, type KubeObject, objectKey } from './objects.ts';
import { badField, type FieldFault, fieldViolation, type Quote, type Violation, violation } from './violation.ts';
import { containerPath, findWorkloads, hasLabels, isEmptySelector, selects, type Workload } from './workload.ts';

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
function* secretFaults({ body }: KubeObject): Iterable<FieldFault> {
  const given = { ...mapAt(body, 'data'), ...mapAt(body, 'stringData') };
  for (const key of SECRET_KEYS.get(textAt(body, 'type')) ?? []) {
    if (!(key in given)) yield badField([], `lacks the entry ${key}, which its type needs`, 'add it');
  }
}

function nameFault({ group, kind, name, body, isHook }: KubeObject): FieldFault | undefined {
  if (!name)
    return isHook && at(body, 'metadata', 'generateName') ? undefined : badField([], 'is missing', 'give it one');
  if (typeof at(body, 'metadata', 'name') !== 'string') return badField([], 'is not a string', 'pipe it through quote');
  if (group === 'rbac.authorization.k8s.io' || group === 'policy') return undefined;
  const limit = NAME_LIMITS.get(`${group}/${kind}`) ?? Infinity;
  if (name.length > limit) return badField([], `is longer than ${limit} characters`, 'shorten it with trunc', 'length');
  return formatFault(group === '' && kind === 'Service' ? 'service-name' : 'name', name);
}

function* objectFaults(object: KubeObject): Iterable<FieldFault> {
  if (!object.kind || !at(object.body, 'apiVersion')) {
    yield badField([], 'lacks apiVersion or kind', 'check the "-" of the actions round them');
    return;
  }
  const badName = nameFault(object);
  if (badName) yield { ...badName, path: ['metadata', 'name'] };
  if (object.group === '' && object.kind === 'Secret') yield* secretFaults(object);
}

function* mountFaults(workload: Workload): Iterable<FieldFault> {
  const mountable = [
    ...listAt(workload.pod, 'spec', 'volumes').map((volume) => textAt(volume, 'name')),
    ...listAt(workload.object.body, 'spec', 'volumeClaimTemplates').map((claim) => textAt(claim, 'metadata', 'name')),
  ];
  for (const container of workload.containers) {
    for (const [index, mount] of listAt(container, 'volumeMounts').entries()) {
      if (mountable.includes(textAt(mount, 'name'))) continue;
      const path = [...containerPath(workload, container), 'volumeMounts', index, 'name'];
      yield badField(path, 'names no volume', 'add it under volumes');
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

export function* checkObjects(objects: readonly KubeObject[], namespace: string, quote: Quote): Iterable<Violation> {
  const seen = new Set<string>();
  for (const object of objects) {
    for (const each of objectFaults(object)) yield fieldViolation('object-invalid', object, each, quote);
    if (object.isHook || !object.name) continue;
    const key = objectKey(object, namespace);
    if (seen.has(key)) {
      const message = { fact: `two ${quote(object.kind)} objects have one name`, advice: 'give each its own' };
      yield violation('object-duplicate', object, message, ['metadata', 'name']);
    }
    seen.add(key);
  }
  // Other controllers complete their templates in ways of their own.
  for (const workload of findWorkloads(objects).filter(({ object }) => ['', 'apps', 'batch'].includes(object.group))) {
    const { object } = workload;
    for (const each of mountFaults(workload)) yield fieldViolation('object-invalid', object, each, quote);
    const mismatch = selectorFault(workload);
    if (!mismatch) continue;
    const fact = `the ${quote(object.kind)}'s selector ${mismatch} its Pods' labels`;
    yield violation('controller-selector', object, { fact, advice: 'select labels that they have' }, [
      'spec',
      'selector',
    ]);
  }
}

const HOSTNAME = 'kubernetes.io/hostname';
const ZONE = 'topology.kubernetes.io/zone';

const isSoft = (constraint: unknown) => at(constraint, 'whenUnsatisfiable') === 'ScheduleAnyway';

function* checkConstraint(constraint: unknown, path: FieldPath, { object, labels }: Workload): Iterable<Violation> {
  if (isSoft(constraint) && at(constraint, 'minDomains') !== undefined) {
    const message = {
      fact: 'a spread has minDomains with ScheduleAnyway',
      advice: 'drop minDomains, or use DoNotSchedule',
    };
    yield violation('spread-min-domains', object, message, [...path, 'minDomains']);
  }
  const maxSkew = at(constraint, 'maxSkew');
  if (!Number.isInteger(maxSkew) || Number(maxSkew) < 1) {
    const message = { fact: "a spread's maxSkew is not a whole number of at least 1", advice: 'make it one' };
    yield violation('spread-max-skew', object, message, [...path, 'maxSkew']);
  }
  const selector = at(constraint, 'labelSelector');
  if (isEmptySelector(selector) || !selects(selector, labels)) {
    const fact = isEmptySelector(selector) ? 'is missing or empty' : 'does not match the Pod';
    const message = { fact: `a spread's labelSelector ${fact}`, advice: "use the controller's selector" };
    yield violation('spread-selector', object, message, [...path, 'labelSelector']);
  }
  // A Deployment that removes its old Pods first has none to be blocked by.
  const rolls = object.kind === 'Deployment' && at(object.body, 'spec', 'strategy', 'type') !== 'Recreate';
  if (rolls && !isSoft(constraint) && listAt(constraint, 'matchLabelKeys').length === 0) {
    const message = {
      fact: 'a hard spread can deadlock a rolling update',
      advice: 'add matchLabelKeys: [pod-template-hash]',
    };
    yield violation('spread-rollout', object, message, [...path, 'whenUnsatisfiable']);
  }
}

export function* checkSpread(objects: readonly KubeObject[]): Iterable<Violation> {
  for (const workload of findWorkloads(objects)) {
    const constraints = listAt(workload.pod, 'spec', 'topologySpreadConstraints');
    const path = [...workload.podPath, 'spec', 'topologySpreadConstraints'];
    for (const [index, each] of constraints.entries()) yield* checkConstraint(each, [...path, index], workload);
    // Soft constraints are scored together, and a node that lacks one's label is left out for all of them.
    const soft = constraints.filter(isSoft).map((constraint) => textAt(constraint, 'topologyKey'));
    if (soft.includes(ZONE) && soft.includes(HOSTNAME)) {
      const message = {
        fact: 'a soft zone spread cancels the hostname spread on nodes with no zone label',
        advice: 'drop it if they lack one',
      };
      yield violation('spread-zone', workload.object, message, path);
    }
  }
}
