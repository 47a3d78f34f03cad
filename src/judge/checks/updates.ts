// What follows from the difference between the deployed objects and the new ones.
import { isDeepStrictEqual } from 'node:util';
import { immutableCustomFields, immutableFields } from '../../kube/immutable.ts';
import { type KubeObject, objectKey, VARIES } from '../../kube/objects.ts';
import type { Pair } from '../../kube/pairs.ts';
import { findController, findWorkloads, listClaims } from '../../kube/workload.ts';
import { at, listAt, listScalars, mapAt, textAt } from '../../lib/data.ts';
import { type Finding, fault, risk } from '../../model/finding.ts';
import { groupBy } from '../../model/records.ts';
import { listSome } from '../../model/wording.ts';
import {
  type Attempt,
  apiVersionOf,
  findPair,
  gather,
  identify,
  isKept,
  isReadable,
  isVolumeClaim,
  MOVE_APPS,
  namespaceOf,
  readObject,
  type ServerVerdicts,
} from './check.ts';

// Updates that Helm or the API server refuses

/** The server fills these in when a manifest leaves them out, so only the live object shows whether they change. */
const FILLED_IN = /^spec\.(storageClassName|volumeName|clusterIPs?|ipFamilies)$/;

async function checkImmutable(before: KubeObject, after: KubeObject, object: KubeObject, attempt: Attempt) {
  const { redactor, evidence } = attempt;
  // A lookup usually keeps what such an object holds.
  if (attempt.isGuessed(object) && ['Secret', 'ConfigMap'].includes(after.kind)) return [];
  // The check of validity reports schemas that could not be read.
  const schemas = after.group.includes('.') ? await evidence?.cluster.schemasOf(apiVersionOf(after)) : undefined;
  const fields = [
    ...immutableFields(before, after, evidence?.facts.kubeVersion),
    ...(schemas && !schemas.gap ? immutableCustomFields(before, after, schemas.value) : []),
  ];
  return gather(fields, async (field): Promise<Finding[]> => {
    const fact = `${field} of the ${redactor.name(after)} changes, but is immutable`;
    const refused = [fault('immutable-field', `${identify(object, attempt)} ${field}`, fact, MOVE_APPS)];
    if (at(before.body, 'spec', 'ttlSecondsAfterFinished') !== undefined) {
      return [risk(`the deploy fails unless the finished Job has been deleted by then: ${fact}`)];
    }
    const path = field.split('.');
    const wanted = listScalars(at(after.body, ...path))[0];
    const isWrittenOut = FILLED_IN.test(field) && at(before.body, ...path) === undefined && wanted !== 'None';
    if (!isWrittenOut || !isReadable(after.kind)) return refused;
    const live = await readObject(attempt, after.kind, namespaceOf(object, attempt), object.name);
    if (live.gap) {
      return [
        live.gap,
        risk(`the deploy fails unless ${field} of the ${redactor.name(after)} is what the cluster chose for it`),
      ];
    }
    return (listScalars(at(live.value, ...path))[0] ?? wanted) === wanted ? [] : refused;
  });
}

/** Helm's patch removes a field that renders as null, or did so last time, though the server has filled it in since. */
async function checkEmptiedFields(before: KubeObject, after: KubeObject, object: KubeObject, attempt: Attempt) {
  const isEmptied = (key: string) => {
    const values = [before, after].map(({ body }) => mapAt(body, 'spec')[key]);
    return values.includes(null) && !values.some(Boolean);
  };
  const emptied = isVolumeClaim(after) ? ['storageClassName', 'volumeName'].filter(isEmptied) : [];
  return gather(emptied, async (key): Promise<Finding[]> => {
    const fact = `spec.${key} of the ${attempt.redactor.name(after)} is or was rendered empty, so Helm removes what the cluster chose for it`;
    const live = await readObject(attempt, 'PersistentVolumeClaim', namespaceOf(object, attempt), object.name);
    if (live.gap) return [live.gap, risk(`the deploy may fail: ${fact}`)];
    if (!at(live.value, 'spec', key)) return [];
    const wayOut = 'have the chart render the value that the claim has';
    return [
      fault('immutable-field', `${identify(object, attempt)} spec.${key}`, `${fact}, which is immutable`, wayOut),
    ];
  });
}

/** Helm 3 patches variables by their name, and ports by their number. Gives each list's items by that key. */
function mergedLists(object: KubeObject): Map<string, Map<string, unknown[]>> {
  const byKey = (items: unknown[], key: string) => groupBy(items, (item) => textAt(item, key));
  const lists = new Map<string, Map<string, unknown[]>>();
  if (object.kind === 'Service') lists.set('ports', byKey(listAt(object.body, 'spec', 'ports'), 'port'));
  for (const container of findWorkloads([object]).flatMap(({ containers }) => containers)) {
    lists.set(`${textAt(container, 'name')} env`, byKey(listAt(container, 'env'), 'name'));
    lists.set(`${textAt(container, 'name')} ports`, byKey(listAt(container, 'ports'), 'containerPort'));
  }
  return lists;
}

/** Where a key stands twice in such a list, the patch goes wrong. */
function* checkMerge(before: KubeObject, after: KubeObject, attempt: Attempt, isTried: boolean): Iterable<Finding> {
  const name = () => attempt.redactor.name(after);
  const oldLists = mergedLists(before);
  for (const [list, byKey] of mergedLists(after)) {
    const isPorts = list.endsWith('ports');
    for (const [key, items] of byKey) {
      const had = oldLists.get(list)?.get(key)?.length ?? 0;
      const has = (field: string) => items.some((item) => at(item, field));
      if (items.length < had) {
        const what = isPorts ? 'ports of one number' : 'variables of one name';
        yield risk(`in the ${name()}, one of two ${what} is removed, and Helm 3 removes both`);
      } else if (items.length === had || items.length === 1) {
        // Helm patches these as the diff shows.
      } else if (isPorts && had > 0) {
        const outcome = 'Helm 3 merges the two, so one of them never appears';
        yield risk(`in the ${name()}, a port is added on the number of another, and ${outcome}`);
      } else if (!isTried && has('value') && has('valueFrom')) {
        const fact = `the ${name()} has one variable twice, and Helm 3 merges them into one with both value and valueFrom`;
        yield fault(
          'object-invalid',
          `${after.kind} ${after.name} ${list} ${key}`,
          fact,
          'give the variable another name',
        );
      }
    }
  }
}

export function checkUpdates(attempt: Attempt, verdicts: ServerVerdicts): Promise<Finding[]> {
  const { evidence, redactor } = attempt;
  return gather(attempt.objects, async (object) => {
    const { before, after, isUpdate } = findPair(object, attempt);
    if (!before || !after || !isUpdate || before.name === VARIES) return [];
    const found = verdicts.get(object) === 'accepted' ? [] : await checkEmptiedFields(before, after, object, attempt);
    if (isDeepStrictEqual(before.body, after.body)) return found;
    found.push(...checkMerge(before, after, attempt, verdicts.has(object)));
    if (verdicts.has(object)) return found;
    found.push(...(await checkImmutable(before, after, object, attempt)));
    const unfit = await evidence?.cluster.patchFault({ deployed: before.body, next: after.body, live: before.body });
    if (!unfit) return found;
    const fact = `for the ${redactor.name(after)}, ${redactor.maskServerMessage(unfit, {})}`;
    return [...found, fault('object-refused', `${identify(object, attempt)} ${unfit}`, fact)];
  });
}

// Deploys that Helm carries out, and that take the app's Pods or data away

const podSpecOf = (object: KubeObject | undefined) => mapAt(findWorkloads(object ? [object] : [])[0]?.pod, 'spec');

function lostController({ pairs, release, redactor }: Attempt): string | undefined {
  const [before, after] = (['before', 'after'] as const).map((side) =>
    findController(
      pairs.flatMap((pair) => pair[side] ?? []),
      release.epinio.imageURL,
    ),
  );
  if (!before) return undefined;
  const identity = objectKey(before, release.namespace);
  // Of several that run the app's image, another may rank first now.
  if (pairs.some((pair) => pair.after && objectKey(pair.after, release.namespace) === identity)) return undefined;
  const controller = `the controller, ${redactor.name(before)},`;
  if (!after) return `${controller} disappears`;
  const change = after.kind === before.kind ? 'gets another name' : `becomes a ${redactor.kind(after)}`;
  return `${controller} ${change}, so Helm deletes it with its Pods`;
}

function checkData({ before, after, isUpdate }: Pair, { redactor }: Attempt): Finding[] {
  if (!before) return [];
  const name = () => redactor.name(after ?? before);
  const lost = (fact: string) => [fault('data-lost', before.name, `${fact}, so the app loses its data`, MOVE_APPS)];
  const listClaimTemplates = (object?: KubeObject) =>
    listAt(object?.body, 'spec', 'volumeClaimTemplates').map((claim) => textAt(claim, 'metadata', 'name'));
  // A hook, or an object that is named anew at each deploy, is never updated.
  if (!before.isHook && before.name !== VARIES) {
    const updated = isUpdate ? after : undefined;
    if (isVolumeClaim(before) && !updated && (after || !isKept(before))) {
      return lost(`the ${name()} disappears or gets another name`);
    }
    if (listClaimTemplates(before).some((claim) => !listClaimTemplates(updated).includes(claim))) {
      return lost(`a volume claim of the ${name()} disappears`);
    }
  }
  const isUnmounted =
    after && listClaims(podSpecOf(before)).some((claim) => !listClaims(podSpecOf(after)).includes(claim));
  return isUnmounted ? [risk(`the Pods of the ${name()} no longer mount a volume claim that they had`)] : [];
}

export function checkLosses(attempt: Attempt): Finding[] {
  const controller = lostController(attempt);
  return [
    ...(controller ? [fault('controller-replaced', '', controller, 'keep its kind and its name')] : []),
    ...attempt.pairs.flatMap((pair) => checkData(pair, attempt)),
  ];
}

// New privileges, which break nothing and deserve a reviewer's eye

function rightsIn(rule: unknown): string[] {
  const groups = listScalars(at(rule, 'apiGroups'));
  const names = listScalars(at(rule, 'resourceNames'));
  const resources = listScalars(at(rule, 'resources'))
    .flatMap((resource) => groups.map((group) => (group ? `${resource}.${group}` : resource)))
    .flatMap((resource) => (names.length > 0 ? names.map((name) => `${resource}/${name}`) : [resource]));
  return [...resources, ...listScalars(at(rule, 'nonResourceURLs'))].flatMap((target) =>
    listScalars(at(rule, 'verbs')).map((verb) => `${verb} ${target}`),
  );
}

/** Such as `get secrets`, or `Role reader to ServiceAccount shop`. */
export function grantsIn(object: KubeObject | undefined): string[] {
  if (object?.group !== 'rbac.authorization.k8s.io') return [];
  const named = (reference: unknown) => `${textAt(reference, 'kind')} ${textAt(reference, 'name')}`;
  const { body } = object;
  return [
    ...listAt(body, 'rules').flatMap(rightsIn),
    ...listAt(body, 'aggregationRule', 'clusterRoleSelectors').map((labels) => `roles with ${JSON.stringify(labels)}`),
    ...listAt(body, 'subjects').map((subject) => `${named(body.roleRef)} to ${named(subject)}`),
  ];
}

function readServiceAccount(object: KubeObject): string {
  const spec = podSpecOf(object);
  return textAt(spec, 'serviceAccountName') || textAt(spec, 'serviceAccount') || 'default';
}

export function checkPrivileges({ pairs, redactor }: Attempt): Finding[] {
  return pairs.flatMap(({ before, after }) => {
    if (!after) return [];
    const granted = new Set(grantsIn(before));
    const grants = [...new Set(grantsIn(after))].filter((grant) => !granted.has(grant));
    if (grants.length > 0) {
      return [
        risk(`new RBAC: the ${redactor.name(after)} grants ${listSome(grants.map(redactor.maskUnlessShown), 10)}`),
      ];
    }
    if (!before || readServiceAccount(before) === readServiceAccount(after)) return [];
    const account = redactor.maskUnlessShown(readServiceAccount(after));
    return [risk(`the Pods of the ${redactor.name(after)} run as another service account, ${account}`)];
  });
}
