// Whether what an object refers to comes with the chart or exists. No dry run notices that.

import { SAMPLE_CONFIGURATION } from '../../epinio/deploy.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { type Data, mapAt, scalarsOf, textAt } from '../../lib/data.ts';
import { reaches } from '../../model/evidence.ts';
import type { Fault } from '../../model/finding.ts';
import { fault } from '../../model/finding.ts';
import type { Found } from './check.ts';
import { type Attempt, deletePoliciesOf, isKept, phaseOf } from './check.ts';
import type { Reference } from './pod-references.ts';
import { addGap } from './refusals.ts';
import type { SharedReads } from './shared-reads.ts';

const PHASES = ['pre', 'main', 'post'];

function missingKey({ keys }: Reference, body: Data): string | undefined {
  const entries = { ...mapAt(body, 'data'), ...mapAt(body, 'stringData'), ...mapAt(body, 'binaryData') };
  return keys.find((key) => !Object.hasOwn(entries, key));
}

/** Helm runs the hooks of one event in turn, by weight and then by name, and waits for each. */
function runsLater(hook: KubeObject, other: KubeObject): boolean {
  const weightOf = ({ body }: KubeObject) =>
    Number(textAt(body, 'metadata', 'annotations', 'helm.sh/hook-weight')) || 0;
  return weightOf(hook) === weightOf(other) ? hook.name > other.name : weightOf(hook) > weightOf(other);
}

/** Whether Helm has sent `other` by the time that `user` needs it, and has not deleted it again. */
function isInPlace(other: KubeObject, user: KubeObject, { release }: Attempt): boolean {
  const [made = -1, needed = -1] = [other, user].map((object) => PHASES.indexOf(phaseOf(object, release) ?? ''));
  const isGone = made < needed && deletePoliciesOf(other).includes('hook-succeeded');
  const isLate = made === needed && user.isHook && runsLater(other, user);
  return made >= 0 && made <= needed && !isGone && !isLate;
}

/** An operator may make the object for a custom resource that names it, as cert-manager does a Secret. */
function isOrdered({ kind, name }: Reference, objects: readonly KubeObject[]): boolean {
  if (kind === 'StorageClass') return objects.some((object) => object.kind === 'PersistentVolume');
  const isCustom = ({ group }: KubeObject) => group.includes('.') && !group.endsWith('.k8s.io');
  const names = (object: KubeObject) => [object.name, ...scalarsOf(object.body.spec)];
  return objects.some((object) => isCustom(object) && names(object).includes(name));
}

/** Completes "…, which". Undefined when nothing is wrong, or that is not known. */
async function lackOf(
  reference: Reference,
  user: KubeObject,
  attempt: Attempt,
  reads: SharedReads | undefined,
  found: Found[],
): Promise<string | undefined> {
  const { kind, name, keys } = reference;
  const { objects, old, release, level, evidence, redactor } = attempt;
  const isIt = (object: KubeObject) => object.kind === kind && object.name === name;
  const lacksKey = (body: Data) => {
    const key = missingKey(reference, body);
    return key === undefined ? undefined : `has no entry ${redactor.quote(key)}`;
  };
  const own = objects.find((object) => isIt(object) && isInPlace(object, user, attempt));
  const deployed = old.find((object) => isIt(object) && !object.isHook && !isKept(object));
  // What becomes a hook has left the release, so Helm deletes it after the hook has made it again.
  const isDeleted =
    deployed && !attempt.isGuessed(deployed) && phaseOf(user, release) !== 'pre' && (own?.isHook ?? true);
  if (own && !isDeleted) return attempt.isGuessed(own) ? undefined : lacksKey(own.body);
  const isConfiguration = kind === 'Secret' && release.epinio.configurations.includes(name);
  if (name === SAMPLE_CONFIGURATION || (isConfiguration && keys.length === 0)) return undefined;
  // What stood beside the chart's own object until now is not what makes it.
  const isOrderedAnew = isOrdered(reference, objects) && !(deployed && isOrdered(reference, old));
  if (!objects.some(isIt) && isOrderedAnew) return undefined;
  if (isDeleted) return 'Helm deletes in this deploy';

  const served = evidence?.facts.kinds.find(
    (each) => each.kind === kind && /^(v1|\w+\.k8s\.io\/v1)$/.test(each.apiVersion),
  );
  const mayHoldSecrets = kind === 'Secret' || kind === 'ConfigMap';
  if (!reads || !served || !reaches(level, mayHoldSecrets ? 'releases' : 'cluster')) return undefined;
  const namespace = served.isNamespaced ? textAt(user.body, 'metadata', 'namespace') || release.namespace : undefined;
  const { value, refusal } = await reads.get({ apiVersion: served.apiVersion, plural: served.plural, namespace }, name);
  if (value) return lacksKey(value);
  if (refusal.kind === 'not-found') return objects.some(isIt) ? 'Helm has not created by then' : 'does not exist';
  if (level === 'dry-run') addGap(found, refusal, `the ${kind} ${redactor.quote(name)}`, attempt);
  return undefined;
}

export async function missingReferences(
  references: readonly Reference[],
  user: KubeObject,
  attempt: Attempt,
  reads: SharedReads | undefined,
  found: Found[],
): Promise<Fault[]> {
  const { redactor } = attempt;
  const lacks = await Promise.all(references.map((reference) => lackOf(reference, user, attempt, reads, found)));
  return references.flatMap(({ kind, name, keys }, index) => {
    if (!lacks[index]) return [];
    const fact = `the ${redactor.name(user)} needs the ${kind} ${redactor.quote(name)}, which ${lacks[index]}`;
    return [fault('reference-missing', `${kind} ${name} ${keys}`, fact, 'create it first, or add it to the chart')];
  });
}
