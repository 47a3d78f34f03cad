// Asks the API server about each object as Helm 3 would send it, and about one Pod of each controller.
// No answer stands for another request: a policy can tell any two apart.
import { isDeepStrictEqual } from 'node:util';
import { immutableFields } from '../../kube/immutable.ts';
import { type KubeObject, objectKey } from '../../kube/objects.ts';
import type { Workload } from '../../kube/workload.ts';
import { type Data, isMap, listAt, mapAt, textAt } from '../../lib/data.ts';
import type { Answer, Cluster, Collection, Refusal } from '../../model/cluster.ts';
import { type BreakCode, type Fault, type Finding, fault, risk } from '../../model/finding.ts';
import { pick } from '../../model/records.ts';
import {
  type Attempt,
  findCollection,
  findPair,
  findPhase,
  gapFor,
  gather,
  identify,
  isHookDeleted,
  isOwnedBy,
  isVolumeClaim,
  MOVE_APPS,
  namespaceOf,
  nameTaken,
  ownershipMarks,
  quotaFault,
  type ServerVerdicts,
} from './check.ts';

const MAX_WARNINGS = 3;
const NO_REQUEST: Answer<Data> = { value: {}, warnings: [] };
const TAKEN: Answer<Data> = { refusal: { kind: 'exists', message: '', causes: [] } };
/** The server could not decode the object, and then often does not name the field. The rules do. */
const UNREADABLE = /unrecognized type|cannot (restore|convert)|quantities must match|unable to parse quantity/;

/** The cluster, where this deploy can be tried on it. */
export function serverFor({ evidence, level, isReal }: Attempt): Cluster | undefined {
  return isReal && level === 'dry-run' ? evidence?.cluster : undefined;
}

// Objects

function withOwnership(body: Data, { release }: Attempt): Data {
  const metadata = { ...mapAt(body, 'metadata') };
  for (const [key, marks] of Object.entries(ownershipMarks(release))) {
    const own = metadata[key] ?? {};
    // Anything but a map is left for the server to refuse.
    if (isMap(own)) metadata[key] = { ...own, ...marks };
  }
  return { ...body, metadata };
}

/** Helm fills in the namespace, and takes it off a kind that has none. */
function placed({ body }: KubeObject, { namespace }: Collection): Data {
  const { namespace: _, ...metadata } = mapAt(body, 'metadata');
  return { ...body, metadata: { ...metadata, ...(namespace && { namespace }) } };
}

async function send(object: KubeObject, place: Collection, attempt: Attempt, cluster: Cluster): Promise<Answer<Data>> {
  const { release, reads } = attempt;
  const isNamedAnew = attempt.isNamedAnew(object);
  const next = object.isHook ? placed(object, place) : withOwnership(placed(object, place), attempt);
  const isIt = (each: KubeObject) =>
    !each.isHook && objectKey(each, release.namespace) === objectKey(object, release.namespace);
  const old = object.isHook || isNamedAnew ? undefined : attempt.old.find(isIt);

  if (old) {
    // People enlarge claims by hand, and Helm then tries to shrink them.
    if (isDeepStrictEqual(old.body, object.body) && !isVolumeClaim(object)) return NO_REQUEST;
    const { value, refusal } = await (reads?.getOwn ?? cluster.get)(place, object.name);
    if (refusal) return refusal.kind === 'not-found' ? cluster.tryCreate(place, next) : { refusal };
    // The items of a list come without their type.
    const live = { ...value, apiVersion: next.apiVersion, kind: next.kind };
    return cluster.tryUpdate(place, object.name, { deployed: placed(old, place), next, live });
  }

  const answer = await cluster.tryCreate(
    place,
    next.kind === 'Pod' ? { ...next, spec: specToTry(next, attempt) } : next,
  );
  if (!answer.refusal || answer.refusal.kind === 'denied') return answer;
  if (object.isHook) {
    const isGoneByThen = isNamedAnew || isHookDeleted(object, 'before-hook-creation');
    return answer.refusal.kind === 'exists' && isGoneByThen ? NO_REQUEST : answer;
  }
  const { value: live, refusal } = await cluster.get(place, object.name);
  if (refusal) return answer.refusal.kind === 'exists' ? { refusal } : answer;
  if (!isOwnedBy(live, release)) return TAKEN;
  // Epinio uninstalls a failed release before it installs.
  if (isNamedAnew || !release.isUpgrade) return NO_REQUEST;
  return cluster.tryUpdate(place, object.name, { deployed: next, next, live });
}

export async function tryObjects(attempt: Attempt): Promise<{ found: Finding[]; verdicts: ServerVerdicts }> {
  const { release, redactor, objects } = attempt;
  const verdicts = new Map<KubeObject, 'accepted' | 'refused'>();
  const cluster = serverFor(attempt);
  if (!cluster) return { found: [], verdicts };
  const keys = objects.filter(({ isHook }) => !isHook).map((object) => objectKey(object, release.namespace));
  const hasOwnName = (object: KubeObject) =>
    object.name !== '' && keys.filter((key) => key === objectKey(object, release.namespace)).length === 1;

  const found = await gather(objects, async (object): Promise<Finding[]> => {
    const place = findCollection(object, attempt);
    // A dry run cannot show that a name is missing or used twice, so the rules have to.
    if (!place || !findPhase(object, release) || !(object.isHook || hasOwnName(object))) return [];
    const { refusal, warnings } = await send(object, place, attempt, cluster);
    const subject = () => `the ${redactor.name(object)}`;
    if (!refusal) {
      verdicts.set(object, 'accepted');
      return warnings.slice(0, MAX_WARNINGS).map((warning) => {
        const words = maskServerMessage(warning.replace(/\[\d+\]/g, '[]'), object, attempt);
        return risk(`the API server warns about ${subject()}: ${words}`);
      });
    }
    // What is not found may come with the chart, and a dry run stores nothing. That is the object's namespace, or the
    // role of a binding, which the server looks up unless this identity may bind it. The rules judge such an object.
    if (refusal.kind === 'not-found') {
      return object.kind.endsWith('RoleBinding') ? [gapFor({ ...refusal, kind: 'denied' }, subject(), attempt)] : [];
    }
    if (refusal.kind !== 'exists' && refusal.kind !== 'rejected') return [gapFor(refusal, subject(), attempt)];
    if (!UNREADABLE.test(refusal.message)) verdicts.set(object, 'refused');
    return refusal.kind === 'exists' ? [nameTaken(object, attempt)] : faultsIn(refusal, object, attempt, subject());
  });
  return { found, verdicts };
}

// Pods. Pod Security, quotas, limit ranges and many policies act on them, and not on their controller.

/** The fields that name an object which admission looks up. */
const LOOKED_UP: Record<string, string> = {
  serviceAccountName: 'ServiceAccount',
  serviceAccount: 'ServiceAccount',
  priorityClassName: 'PriorityClass',
  runtimeClassName: 'RuntimeClass',
};

const TRIAL = 'chartsync';
const TRIAL_UID = '00000000-0000-4000-8000-000000000000';

/** A dry run stores nothing, so a Pod cannot name what comes with the chart. */
function specToTry(pod: Data, { objects, old }: Attempt): Data {
  const isNotStored = (field: string, value: unknown) => {
    const isIt = ({ kind, name }: KubeObject) => kind === LOOKED_UP[field] && name === value;
    return objects.some(isIt) && !old.some((object) => isIt(object) && !object.isHook);
  };
  return pick(mapAt(pod, 'spec'), (field, value) => !isNotStored(field, value));
}

/** The owner that a controller gives its Pods, and the labels that it adds. */
function controllerMarks({ kind, name: own, body }: KubeObject): { owner: Data; labels: Data } {
  const name = own || TRIAL;
  if (kind === 'Deployment') {
    const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `${name}-${TRIAL}` };
    return { owner, labels: { 'pod-template-hash': TRIAL } };
  }
  if (kind === 'Job' || kind === 'CronJob') {
    const labels = Object.entries({ 'job-name': name, 'controller-uid': TRIAL_UID }).flatMap(([key, value]) => [
      [key, value],
      [`batch.kubernetes.io/${key}`, value],
    ]);
    return { owner: { apiVersion: 'batch/v1', kind: 'Job', name }, labels: Object.fromEntries(labels) };
  }
  const labels: Record<string, Data> = {
    DaemonSet: { 'controller-revision-hash': TRIAL, 'pod-template-generation': '1' },
    // The hash has ten characters, so a long name makes this label too long.
    StatefulSet: {
      'controller-revision-hash': `${name}-${TRIAL}0`,
      'statefulset.kubernetes.io/pod-name': `${name}-0`,
      'apps.kubernetes.io/pod-index': '0',
    },
  };
  return { owner: { apiVersion: body.apiVersion, kind, name }, labels: labels[kind] ?? {} };
}

/** A dry run of a Pod as the workload's controller would create it. */
export function tryPod({ pod, object }: Workload, attempt: Attempt, cluster: Cluster): Promise<Answer<Data>> {
  const spec = specToTry(pod, attempt);
  const claims = listAt(object.body, 'spec', 'volumeClaimTemplates').map((claim) => textAt(claim, 'metadata', 'name'));
  const volumes = [
    ...listAt(spec, 'volumes').filter((volume) => !claims.includes(textAt(volume, 'name'))),
    ...claims.map((name) => ({ name, persistentVolumeClaim: { claimName: `${name}-${object.name}-0` } })),
  ];
  const { owner, labels } = controllerMarks(object);
  const metadata = {
    // With a random name, one refusal would read as another at each try.
    name: `${String(owner.name).slice(0, 57)}-trial`,
    generateName: `${owner.name}-`,
    ownerReferences: [{ ...owner, uid: TRIAL_UID, controller: true }],
    labels: { ...labels, ...mapAt(pod, 'metadata', 'labels') },
    annotations: mapAt(pod, 'metadata', 'annotations'),
  };
  const pods = { apiVersion: 'v1', plural: 'pods', namespace: namespaceOf(object, attempt) };
  return cluster.tryCreate(pods, { apiVersion: 'v1', kind: 'Pod', metadata, spec: { ...spec, volumes } });
}

// Refusals, as faults that hold none of the object's secrets

const MAX_VALUE_LENGTH = 70;
/** The server repeats the value that it refuses, which can be a whole object. */
const VALUE =
  /(Invalid value|Duplicate value|Unsupported value|Not found): ("(?:[^"\\]|\\.)*"|[\w.&*[\]]*[{[].*[}\]]|[^\s:]+)/s;
const SUBJECT = /^[\w.]+ "[^"]*" is (forbidden|invalid): /;
const IMMUTABLE =
  /immutable|updates to \w+ spec|may not change|cannot change|pod updates may not|less than (previous|status)/;
const QUOTA = /^exceeded quota: ([^,]+), requested: (.*), used: /;

function maskServerMessage(message: string, object: KubeObject, { redactor, old, release }: Attempt): string {
  const bodies = old.filter(({ kind }) => kind === object.kind).map(({ body }) => body);
  const about = [object.body, bodies, release.epinio.env];
  const text = message.replace(SUBJECT, '').split('\n')[0] ?? '';
  const match = VALUE.exec(text);
  if (!match) return redactor.maskServerMessage(text, about);
  const [whole, label = '', value = ''] = match;
  const [head, tail] = [text.slice(0, match.index), text.slice(match.index + whole.length)];
  const shown = value.length > MAX_VALUE_LENGTH || /[{[]/.test(value) ? '' : ` ${redactor.maskAlways(value)}`;
  return `${redactor.maskServerMessage(head, about)}${label.toLowerCase()}${shown}${redactor.maskServerMessage(tail, about)}`;
}

/** One refusal can list several broken rules. Each is a fault of its own, since a change may add or fix just one. */
function splitRules(message: string): string[] {
  const text = message.replace(SUBJECT, '');
  const [, standard, controls] = /^(violates PodSecurity "[^"]*": )(.*)$/s.exec(text) ?? [];
  if (controls) return controls.split(/(?<=\)), (?=[\w /-]+ [(!=])/).map((control) => standard + control);
  const [, webhook, reasons] = /^(admission webhook "[^"]*" denied the request:)(.*)$/s.exec(text) ?? [];
  if (!reasons?.trim()) return [text];
  // Gatekeeper gives each rule a line. Kyverno starts with a heading, and then lists the rules of each policy as YAML.
  const lines = reasons.replace(/^\s*resource \S+ was blocked .*/, '').trim();
  let policy = '';
  const rules = lines.split(/\n(?! {3})/).flatMap((line) => {
    const words = line.replace(/\s+/g, ' ').trim();
    if (/^\S+:$/.test(line.trimEnd())) policy = ` ${words}`;
    else if (words) return `${webhook}${policy} ${words}`;
    return [];
  });
  return rules.length > 0 ? rules : [text.replace(/\s+/g, ' ')];
}

/** `subject` is what was refused, such as `a Pod of the Deployment (…)`. */
export function faultsIn(refusal: Refusal, object: KubeObject, attempt: Attempt, subject: string, code?: BreakCode) {
  const { redactor, release } = attempt;
  const causes =
    refusal.causes.length > 0 ? refusal.causes : splitRules(refusal.message).map((message) => ({ field: '', message }));
  return causes.flatMap(({ field, message }): Fault[] => {
    // Positions in a list differ from app to app, and a key can be the name of a variable.
    const general = field.replace(/\[\d+\]/g, '[]').replace(/^patch$|^<nil>$/, '');
    const path = redactor.maskServerMessage(general, [
      release.epinio.env.map(Object.values),
      [...general.matchAll(/\[[^\]]+/g)],
    ]);
    const fact = `the API server refuses ${subject}: ${path && `${path}: `}${maskServerMessage(message, object, attempt)}`;
    const where = `${identify(object, attempt)} ${general}`;

    const [, quota, requested = ''] = QUOTA.exec(message) ?? [];
    if (quota) return requested.split(',').map((each) => quotaFault({ quota, entry: each.split('=')[0] ?? '' }, fact));
    if (IMMUTABLE.test(message)) {
      // The server has one sentence for all fields of a StatefulSet.
      const { before, after } = findPair(object, attempt);
      const fields = general === 'spec' && before && after ? immutableFields(before, after) : [];
      return (fields.length > 0 ? fields : ['']).map((each) => fault('immutable-field', where + each, fact, MOVE_APPS));
    }
    const otherwise = code ?? (field ? 'object-invalid' : 'object-refused');
    // A webhook may name the Pod or the object that it was asked about, and that name can differ at each deploy.
    const rule = attempt.isNamedAnew(object) ? message.replaceAll(object.name, '') : message;
    return [fault(/port is already allocated/.test(message) ? 'node-port-taken' : otherwise, `${where} ${rule}`, fact)];
  });
}
