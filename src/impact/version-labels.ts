// A new version relabels every object, which would bury the real change.
import { at, type Data, isMap, mapAt } from '../lib/data.ts';
import { pick } from '../model/records.ts';
import type { Pair } from './pairs.ts';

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

/** An object's own version labels, and the object without them. */
export function splitVersionLabels(body: Data): { labels: unknown[]; rest: Data } {
  const own = at(body, ...OWN);
  if (!isMap(own)) return { labels: [], rest: body };
  const rest = withValue(
    body,
    OWN,
    pick(own, (label) => !LABELS.includes(label)),
  );
  return { labels: LABELS.map((label) => own[label]), rest };
}
