// Does what an object refers to come with the chart, or exist? No dry run notices a missing Secret.
import { isDeepStrictEqual } from 'node:util';
import { SAMPLE_CONFIGURATION } from '../../epinio/deploy.ts';
import { isNamedAfter } from '../../kube/backends.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { findWorkloads, listClaims, type Workload } from '../../kube/workload.ts';
import { at, type Data, listAt, listScalars, mapAt, textAt } from '../../lib/data.ts';
import { type Finding, fault, risk } from '../../model/finding.ts';
import { own as ownEntry } from '../../model/records.ts';
import {
  type Attempt,
  findPair,
  findPhase,
  gather,
  isHookDeleted,
  isKept,
  type Kind,
  namespaceOf,
  readList,
  readObject,
} from './check.ts';
import { grantsIn } from './updates.ts';

interface Reference {
  kind: Kind;
  name: string;
  /** An entry that it must have. */
  key?: string;
}

// What a Pod needs

function required(kind: Kind, source: unknown, nameField = 'name'): Reference[] {
  const name = textAt(source, nameField);
  if (!name || at(source, 'optional') === true) return [];
  const keys = [source, ...listAt(source, 'items')].map((item) => textAt(item, 'key')).filter(Boolean);
  return keys.length > 0 ? keys.map((key) => ({ kind, name, key })) : [{ kind, name }];
}

/** A claim that names its volume needs no class to exist. */
export function classOfClaim(claim: unknown): Reference[] {
  return at(claim, 'spec', 'volumeName') ? [] : required('StorageClass', at(claim, 'spec'), 'storageClassName');
}

function listReferences({ object, pod, containers }: Workload): Reference[] {
  const spec = at(pod, 'spec');
  const inContainers = (list: string) => containers.flatMap((container) => listAt(container, list));
  const mounts = inContainers('volumeMounts').map((mount) => textAt(mount, 'name'));
  const volumes = listAt(spec, 'volumes');
  // The kubelet leaves a volume alone that no container mounts. The scheduler still waits for its claim.
  const mounted = volumes.filter((volume) => mounts.includes(textAt(volume, 'name')));
  const sources = [
    ...inContainers('env').map((entry) => at(entry, 'valueFrom')),
    ...inContainers('envFrom'),
    ...mounted.flatMap((volume) => [volume, ...listAt(volume, 'projected', 'sources')]),
  ];
  const configuration = sources.flatMap((source) => {
    const secret = at(source, 'secretKeyRef') ?? at(source, 'secretRef') ?? at(source, 'secret');
    const map = at(source, 'configMapKeyRef') ?? at(source, 'configMapRef') ?? at(source, 'configMap');
    return [
      ...required('Secret', secret, at(secret, 'secretName') ? 'secretName' : 'name'),
      ...required('ConfigMap', map),
    ];
  });
  const account = required(
    'ServiceAccount',
    spec,
    at(spec, 'serviceAccountName') ? 'serviceAccountName' : 'serviceAccount',
  );
  return [
    // Kubernetes gives every namespace these two.
    ...account.filter(({ name }) => name !== 'default'),
    ...configuration.filter(({ name }) => name !== 'kube-root-ca.crt'),
    ...required('PriorityClass', spec, 'priorityClassName'),
    ...required('RuntimeClass', spec, 'runtimeClassName'),
    ...listClaims(spec).map((name): Reference => ({ kind: 'PersistentVolumeClaim', name })),
    ...volumes.flatMap((volume) => classOfClaim(at(volume, 'ephemeral', 'volumeClaimTemplate'))),
    ...listAt(object.body, 'spec', 'volumeClaimTemplates').flatMap(classOfClaim),
  ];
}

export function checkPodReferences(workload: Workload, attempt: Attempt): Promise<Finding[]> {
  // Without the Helm release, assume that the old Pods' references exist, as does the account that Epinio makes.
  const assumed = attempt.isReal
    ? []
    : [
        { kind: 'ServiceAccount', name: attempt.release.namespace },
        ...findWorkloads(attempt.old).flatMap(listReferences),
      ];
  return gather(listReferences(workload), (reference) => {
    const isAssumed = assumed.some((each) => isDeepStrictEqual(each, reference));
    return checkReference(reference, workload.object, attempt, isAssumed);
  });
}

// What something besides Helm may create

/** Kinds whose operators are well known, with the Secrets that each object gets. They create nothing else. */
const SECRET_MAKERS: Record<string, (body: Data, name: string) => string[]> = {
  'cert-manager.io/Certificate': (body) => [textAt(body, 'spec', 'secretName')],
  'external-secrets.io/ExternalSecret': (body, name) => [textAt(body, 'spec', 'target', 'name') || name],
  'bitnami.com/SealedSecret': (body, name) => [name, textAt(body, 'spec', 'template', 'metadata', 'name')],
  'networking.k8s.io/Ingress': (body) =>
    /cert-manager\.io\/|tls-acme/.test(Object.keys(mapAt(body, 'metadata', 'annotations')).join())
      ? listAt(body, 'spec', 'tls').map((tls) => textAt(tls, 'secretName'))
      : [],
  '/Service': (body) => [textAt(body, 'metadata', 'annotations', 'service.beta.openshift.io/serving-cert-secret-name')],
};

/** Groups whose objects describe monitoring, scaling or traffic, and get no object that a Pod could need. */
const MAKES_NOTHING = /^([^.]*|.*\.k8s\.io|monitoring\.coreos\.com|keda\.sh|traefik\..*|.*\.istio\.io|cilium\.io)$/;
const OPERATORS_MAKE: readonly Kind[] = ['Secret', 'ConfigMap', 'Service', 'PersistentVolumeClaim'];

/** Whether an operator may create it for `object`. Operators name such things after the object, or as its spec says. */
function isCreatedFor(object: KubeObject, { kind, name }: Reference): boolean {
  const known = ownEntry(SECRET_MAKERS, `${object.group}/${object.kind}`);
  if (known) return kind === 'Secret' && known(object.body, object.name).includes(name);
  if (MAKES_NOTHING.test(object.group) || !OPERATORS_MAKE.includes(kind)) return false;
  return name.includes(object.name) || listScalars(object.body.spec).includes(name);
}

/** Charts generate certificates and passwords in a Job that has the right to store them. */
function isWrittenByJob({ kind }: Reference, objects: readonly KubeObject[]): boolean {
  const right = new RegExp(`^(create|patch|update|\\*) (${kind.toLowerCase()}s|\\*)(\\W|$)`);
  const mayWrite = () => objects.flatMap(grantsIn).some((grant) => right.test(grant));
  return (kind === 'Secret' || kind === 'ConfigMap') && objects.some((object) => object.kind === 'Job') && mayWrite();
}

/** Controllers that fill a Secret, such as by copying another, are asked to in an annotation of their own. */
function asksToBeFilled({ body }: KubeObject): boolean {
  const isForeign = (key: string) => /\..*\//.test(key) && !/(helm\.sh|kubernetes\.io|epinio\.io)\//.test(key);
  const isToken = body.type === 'kubernetes.io/service-account-token';
  return isToken || Object.keys(mapAt(body, 'metadata', 'annotations')).some(isForeign);
}

// Whether it is there in time

/** Helm runs the hooks of one event in turn, by weight and then by name, and waits for each. */
function runsLater(hook: KubeObject, other: KubeObject): boolean {
  const weightOf = ({ body }: KubeObject) =>
    Number(textAt(body, 'metadata', 'annotations', 'helm.sh/hook-weight')) || 0;
  return weightOf(hook) === weightOf(other) ? hook.name > other.name : weightOf(hook) > weightOf(other);
}

/** Whether Helm has sent `other` by the time that `user` needs it, and has not deleted it again. */
function isInPlace(other: KubeObject, user: KubeObject, { release }: Attempt): boolean {
  const [made = -1, needed = -1] = [other, user].map((each) =>
    ['pre', 'main', 'post'].indexOf(findPhase(each, release) ?? ''),
  );
  const isGone = made < needed && isHookDeleted(other, 'hook-succeeded');
  const isLate = made === needed && user.isHook && runsLater(other, user);
  return made >= 0 && made <= needed && !isGone && !isLate;
}

function hasKey(body: Data | undefined, { key }: Reference): boolean {
  return !key || ['data', 'stringData', 'binaryData'].some((field) => Object.hasOwn(mapAt(body, field), key));
}

/** With `isAssumed`, the cluster is not asked: only what the chart itself does to the object counts. */
export async function checkReference(
  reference: Reference,
  user: KubeObject,
  attempt: Attempt,
  isAssumed = false,
): Promise<Finding[]> {
  const { kind, name, key = '' } = reference;
  const { objects, old, release, redactor } = attempt;
  const need = () => `the ${redactor.name(user)} needs the ${kind} ${redactor.maskAlways(name)}`;
  const missing = (why: string) => [
    fault(
      'reference-missing',
      `${kind} ${name} ${key}`,
      `${need()}, which ${why}`,
      'create it first, or add it to the chart',
    ),
  ];
  const noEntry = () => missing(`has no entry ${redactor.maskAlways(key)}`);
  const namespace = namespaceOf(user, attempt);
  const readLive = () => readObject(attempt, kind, namespace, name);

  const isIt = (object: KubeObject) => object.kind === kind && object.name === name;
  const isEarly = findPhase(user, release) === 'pre';
  const rendered = objects.find(isIt);
  const inPlace = objects.find((object) => isIt(object) && isInPlace(object, user, attempt));
  const deployed = old.find((object) => isIt(object) && !object.isHook);
  // What becomes a hook has left the release, so Helm deletes it after the hook has made it again.
  const isDeleted =
    deployed && !isKept(deployed) && !attempt.isGuessed(deployed) && !isEarly && (inPlace?.isHook ?? true);
  const fromChart = isDeleted ? undefined : (inPlace ?? (isEarly && !attempt.isReal ? deployed : undefined));
  if (fromChart) {
    if (attempt.isGuessed(fromChart) || hasKey(fromChart.body, reference)) return [];
    const mayBeFilled = asksToBeFilled(fromChart) || isWrittenByJob(reference, objects);
    if (!mayBeFilled || (deployed && hasKey(deployed.body, reference))) return noEntry();
    if (isAssumed) return [];
    const live = await readLive();
    if (!live.gap && hasKey(live.value, reference)) return [];
    const unless = risk(
      `${need()}, and the deploy fails unless a controller adds the entry ${redactor.maskAlways(key)}`,
    );
    return live.gap ? [live.gap, unless] : [unless];
  }
  const isConfiguration = kind === 'Secret' && release.epinio.configurations.includes(name);
  if (name === SAMPLE_CONFIGURATION || (isConfiguration && !key)) return [];

  // An operator has already made all that it will for an object that was deployed as it is now.
  const makers = objects.filter((object) => isCreatedFor(object, reference));
  const isUnchanged = (object: KubeObject) => {
    const { before, after, isUpdate } = findPair(object, attempt);
    return isUpdate && isDeepStrictEqual(before?.body.spec, after?.body.spec);
  };
  const mayComeLater = !rendered && (!makers.every(isUnchanged) || isWrittenByJob(reference, objects));
  const unlessCreated = () => risk(`${need()}, and the deploy fails unless an operator or a Job creates it`);
  if (isDeleted) return mayComeLater ? [unlessCreated()] : missing('Helm deletes in this deploy');
  if (isAssumed) return [];

  const live = await readLive();
  const absent = () => missing(rendered ? 'Helm has not created by then' : 'does not exist');
  if (live.gap) {
    // Helm would refuse to take over an object of that name. And nothing is named after an app that is not there yet.
    const isNew = rendered && !rendered.isHook && !deployed;
    const isOfNewApp = !release.isUpgrade && !mayComeLater && isNamedAfter(name, release.epinio.appName);
    if (isNew || (isOfNewApp && attempt.level === 'cluster')) return absent();
    const unlessThere = risk(`${need()}, which does not come with the chart, and the deploy fails unless it exists`);
    return [live.gap, makers.length > 0 || mayComeLater ? unlessCreated() : unlessThere];
  }
  if (live.value && hasKey(live.value, reference)) return [];
  if (mayComeLater) return [unlessCreated()];
  if (live.value) return noEntry();
  return kind === 'StorageClass' ? unlessVolumeWaits(name, need(), attempt, absent()) : absent();
}

/** A claim can name a class that no object defines, and get a volume that someone has prepared under that name. */
async function unlessVolumeWaits(name: string, need: string, attempt: Attempt, faults: Finding[]): Promise<Finding[]> {
  if (attempt.objects.some(({ kind }) => kind === 'PersistentVolume')) return [];
  const volumes = await readList(attempt, 'PersistentVolume');
  const unless = risk(`${need}, which does not exist, so the deploy fails unless a volume is waiting for it`);
  if (volumes.gap) return [volumes.gap, unless];
  return volumes.value.some((volume) => textAt(volume, 'spec', 'storageClassName') === name) ? [unless] : faults;
}
