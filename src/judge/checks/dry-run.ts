// Asks the API server about each object, as Helm 3 would send it.
import { isDeepStrictEqual } from 'node:util';
import { type Release, releaseName } from '../../epinio/release.ts';
import { type KubeObject, keyOf } from '../../kube/objects.ts';
import { splitVersionLabels } from '../../kube/pairs.ts';
import { at, type Data, isMap, mapAt, textAt } from '../../lib/data.ts';
import type { Answer, Cluster, Collection } from '../../model/cluster.ts';
import type { ClusterEvidence } from '../../model/evidence.ts';
import { fault, risk } from '../../model/finding.ts';
import type { Found } from './check.ts';
import { type Attempt, deletePoliciesOf, phaseOf } from './check.ts';
import { isClaim } from './losses.ts';
import { specToTry } from './new-pod.ts';
import { addGap, faultsOf, wordsOfServer } from './refusals.ts';
import { placeOf } from './served.ts';
import type { SharedReads } from './shared-reads.ts';

const MAX_WARNINGS = 3;
const NO_REQUEST: Answer<Data> = { value: {}, warnings: [] };
const TAKEN: Answer<Data> = { refusal: { kind: 'exists', message: '', causes: [] } };

function ownershipOf({ epinio, namespace }: Release) {
  return {
    labels: { 'app.kubernetes.io/managed-by': 'Helm' },
    annotations: {
      'meta.helm.sh/release-name': releaseName(epinio.appName),
      'meta.helm.sh/release-namespace': namespace,
    },
  };
}

function withOwnership(body: Data, release: Release): Data {
  const metadata = { ...mapAt(body, 'metadata') };
  for (const [key, marks] of Object.entries(ownershipOf(release))) {
    const own = metadata[key] ?? {};
    // Anything but a map is left for the server to refuse.
    if (isMap(own)) metadata[key] = { ...own, ...marks };
  }
  return { ...body, metadata };
}

function isOwnedBy(live: Data, release: Release): boolean {
  return Object.entries(ownershipOf(release)).every(([key, marks]) =>
    Object.entries(marks).every(([name, value]) => at(live, 'metadata', key, name) === value),
  );
}

/** Helm fills in the namespace, and takes it off a kind that has none. */
function placed({ body }: KubeObject, { namespace }: Collection): Data {
  const { namespace: _, ...metadata } = mapAt(body, 'metadata');
  return { ...body, metadata: { ...metadata, ...(namespace && { namespace }) } };
}

function sender(attempt: Attempt, cluster: Cluster, reads: SharedReads) {
  const { release } = attempt;
  const deployed = new Map(
    attempt.old.filter(({ isHook }) => !isHook).map((each) => [keyOf(each, release.namespace), each]),
  );

  const tryCreate: Cluster['tryCreate'] = (place, body) =>
    cluster.tryCreate(place, body.kind === 'Pod' ? { ...body, spec: specToTry(body, attempt) } : body);

  async function hook(object: KubeObject, place: Collection): Promise<Answer<Data>> {
    const answer = await tryCreate(place, placed(object, place));
    const policies = deletePoliciesOf(object);
    const isDeletedFirst = policies.length === 0 || policies.includes('before-hook-creation');
    return answer.refusal?.kind === 'exists' && (isDeletedFirst || attempt.isNamedAnew(object)) ? NO_REQUEST : answer;
  }

  /** Helm adopts an object that is there already if it has this release's marks. */
  async function create(object: KubeObject, place: Collection, next: Data): Promise<Answer<Data>> {
    const answer = await tryCreate(place, next);
    if (!answer.refusal || answer.refusal.kind === 'denied') return answer;
    const { value: live, refusal } = await cluster.get(place, object.name);
    if (refusal) return answer.refusal.kind === 'exists' ? { refusal } : answer;
    if (!isOwnedBy(live, release)) return TAKEN;
    // Epinio uninstalls a failed release before it installs.
    if (attempt.isNamedAnew(object) || !release.isUpgrade) return NO_REQUEST;
    return cluster.tryUpdate(place, object.name, { deployed: next, next, live });
  }

  async function update(object: KubeObject, place: Collection, old: Data, next: Data, get: Cluster['get']) {
    const { value: live, refusal } = await get(place, object.name);
    if (refusal) return refusal.kind === 'not-found' ? cluster.tryCreate(place, next) : { refusal };
    return cluster.tryUpdate(place, object.name, { deployed: old, next, live: { ...live, ...typeOf(next) } });
  }

  return (object: KubeObject, place: Collection): Promise<Answer<Data>> | Answer<Data> => {
    if (object.isHook) return hook(object, place);
    const next = withOwnership(placed(object, place), release);
    const old = attempt.isNamedAnew(object) ? undefined : deployed.get(keyOf(object, release.namespace));
    if (!old) return create(object, place, next);
    const [before, after] = [splitVersionLabels(old.body), splitVersionLabels(object.body)];
    // People enlarge claims by hand, and Helm then tries to shrink them.
    if (isClaim(object) || !isDeepStrictEqual(before.rest, after.rest)) {
      return update(object, place, placed(old, place), next, reads.getOwn);
    }
    if (isDeepStrictEqual(before.labels, after.labels)) return NO_REQUEST;
    const alike = [place, object.source, before.labels, after.labels];
    return reads.onceIfAccepted(alike, () => update(object, place, placed(old, place), next, cluster.get));
  };
}

/** The items of a list come without these. */
const typeOf = ({ apiVersion, kind }: Data) => ({ apiVersion, kind });

/** `unreadable`: it could not decode the object, and then often does not name the field. */
export type ServerVerdict = 'accepted' | 'refused' | 'unreadable';

const UNREADABLE = /unrecognized type|cannot (restore|convert)|quantities must match|unable to parse quantity/;

/** Gives the server's verdict on each object that got one. */
export async function tryObjects(
  attempt: Attempt,
  { cluster, facts }: ClusterEvidence,
  reads: SharedReads,
  found: Found[],
): Promise<Map<KubeObject, ServerVerdict>> {
  const { release, redactor, objects } = attempt;
  const send = sender(attempt, cluster, reads);
  const keys = objects.map((object) => (object.isHook ? '' : keyOf(object, release.namespace)));
  const answers = await Promise.all(
    objects.map((object, index) => {
      const place = placeOf(object, facts, release.namespace);
      // A dry run cannot show what is wrong with these, so the rules have to.
      const isUnfit =
        !object.isHook && (!object.name || keys.indexOf(keys[index] ?? '') !== keys.lastIndexOf(keys[index] ?? ''));
      return place && phaseOf(object, release) && !isUnfit ? send(object, place) : undefined;
    }),
  );

  const verdicts = new Map<KubeObject, ServerVerdict>();
  for (const [index, object] of objects.entries()) {
    const { refusal, warnings } = answers[index] ?? {};
    const subject = () => `the ${redactor.name(object)}`;
    const namespace = textAt(object.body, 'metadata', 'namespace');
    const awaitsNamespace = () => objects.some(({ kind, name }) => kind === 'Namespace' && name === namespace);
    if (refusal?.kind === 'exists') {
      const fact = `${subject()} has the name of an object that exists, and that Helm may not take over`;
      found.push(fault('name-taken', object.kind, fact, 'give it another name, or delete that object'));
    } else if (refusal?.kind === 'rejected' || (refusal?.kind === 'not-found' && !awaitsNamespace())) {
      found.push(...faultsOf(refusal, object, attempt, subject()));
    } else if (refusal) {
      addGap(found, refusal, subject(), attempt);
      continue;
    }
    for (const warning of warnings?.slice(0, MAX_WARNINGS) ?? []) {
      const words = wordsOfServer(warning.replace(/\[\d+\]/g, '[]'), object, attempt);
      found.push(risk(`the API server warns about ${subject()}: ${words}`));
    }
    if (refusal) verdicts.set(object, UNREADABLE.test(refusal.message) ? 'unreadable' : 'refused');
    else if (answers[index]) verdicts.set(object, 'accepted');
  }
  return verdicts;
}
