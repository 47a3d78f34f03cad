import { at, type Data, isMap, mapAt, mapValues } from '../lib/data.ts';
import { groupBy } from '../model/records.ts';
import { type KubeObject, kubeObject, objectKey, VARIES } from './objects.ts';

/** One object before and after the change. A side is absent where it is added or removed. */
export interface Pair {
  before?: KubeObject;
  after?: KubeObject;
  /** Whether the cluster sees one object that is updated. Otherwise one is deleted, or created, or both. */
  isUpdate: boolean;
}

/** In the order of `after`, then what is removed. A renamed object is paired too, so that its diff stays short. */
export function pairUp(before: readonly KubeObject[], after: readonly KubeObject[], namespace: string): Pair[] {
  const unpaired = new Set(before);
  const partners = new Map<KubeObject, KubeObject>();
  const identity = (object: KubeObject) => `${object.isHook} ${objectKey(object, namespace)}`;
  const likeness = ({ kind, source }: KubeObject) => `${kind} ${source}`;
  for (const key of [identity, likeness]) {
    const candidates = groupBy(unpaired, key);
    for (const object of after.filter((each) => !partners.has(each))) {
      const partner = candidates.get(key(object))?.shift();
      if (!partner) continue;
      partners.set(object, partner);
      unpaired.delete(partner);
    }
  }
  const pairOf = (object: KubeObject): Pair => {
    const partner = partners.get(object);
    const isUpdate = partner !== undefined && !object.isHook && identity(partner) === identity(object);
    return { before: partner, after: object, isUpdate };
  };
  return [...after.map(pairOf), ...[...unpaired].map((object) => ({ before: object, isUpdate: false }))];
}

function blanked(old: unknown, next: unknown): unknown {
  if (next === VARIES) return VARIES;
  if (Array.isArray(old) && Array.isArray(next)) return old.map((item, index) => blanked(item, next[index]));
  if (isMap(old) && isMap(next)) return mapValues(old, (value, key) => blanked(value, next[key]));
  if (typeof old !== 'string' || typeof next !== 'string' || !next.includes(VARIES)) return old;
  const lines = next.split('\n');
  return old
    .split('\n')
    .map((line, index) => (lines[index] === VARIES ? VARIES : line))
    .join('\n');
}

/** A deployed object holds the random values and times of its deploy. They are no change either. */
export function withoutVolatile(pair: Pair): Pair {
  const { before, after } = pair;
  if (!before || !after) return pair;
  const body = mapValues(before.body, (value, key) => blanked(value, after.body[key]));
  return { ...pair, before: kubeObject(body, before.source) };
}

// A new version relabels every object, which would bury the real change.

const LABELS = ['helm.sh/chart', 'app.kubernetes.io/version', 'chart'];
const OWN = ['metadata', 'labels'];
const PODS = ['spec', 'template', ...OWN];
const SCHEDULED = [OWN, PODS].map((path) => ['spec', 'jobTemplate', ...path]);

function withValue(map: Data, [key = '', ...rest]: readonly string[], value: unknown): Data {
  return { ...map, [key]: rest.length > 0 ? withValue(mapAt(map, key), rest, value) : value };
}

/** Gives the pairs to diff, and a note in place of those labels. In a selector or a claim template they still show. */
export function foldVersionLabels(pairs: readonly Pair[]): { pairs: Pair[]; notes: string[] } {
  const folded = new Set<string>();
  let isOnPods = false;

  function fold(pair: Pair): Pair {
    const { before, after, isUpdate } = pair;
    if (!before || !after) return pair;
    // A Job's template is immutable, so there the label is the cause of a breakage.
    const places = isUpdate && after.kind === 'Job' ? [OWN] : [OWN, PODS, ...SCHEDULED];
    let { body } = before;
    for (const place of places) {
      const [old, current] = [at(before.body, ...place), at(after.body, ...place)];
      for (const label of LABELS) {
        const [from, to] = [at(old, label), at(current, label)];
        if (from === undefined || to === undefined || from === to) continue;
        body = withValue(body, [...place, label], to);
        folded.add(label);
        isOnPods ||= isUpdate && place === PODS;
      }
    }
    return { ...pair, before: { ...before, body } };
  }

  const rest = pairs.map(fold);
  const names = LABELS.filter((label) => folded.has(label)).join(', ');
  const effect = isOnPods ? ', which replaces the Pods' : '';
  return { pairs: rest, notes: names ? [`version labels change (${names})${effect}`] : [] };
}
