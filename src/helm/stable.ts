// Some output differs at every deploy. Rendering twice shows which, so that it is not taken for a change.

import { type KubeObject, kubeObject, VARIES } from '../kube/objects.ts';
import { isMap, mapValues } from '../lib/data.ts';
import type { Failure } from './failure.ts';
import type { ReleaseInput } from './helm.ts';
import { withoutCluster } from './lookup.ts';
import { openRenderer, type Render, type Renderer } from './render.ts';
import { rewriteCode } from './templates.ts';

const VOLATILE =
  /(?<![.$\w])(?:now|ago|rand[A-Z]\w*|uuidv4|shuffle|gen[A-Z]\w*|htpasswd|bcrypt|encryptAES)\b|[$\w.]*\.Release\.Revision\b/;

/** `keys` gives a map's keys in any order. */
const UNSORTED = /(?<![.$\w])keys(?:\s+[$.][\w.]*)*(?=\s*(?:\|(?!\s*sortAlpha)|\)|-?\}\}))/;

/** For the second render: code that cannot give what the first did, not even by chance. */
function otherThan(code: string): string {
  // 400 days, and then some, changes each field of a date.
  if (code === 'now') return '(now | dateModify `9601h1m1s`)';
  if (code.endsWith('.Revision')) return '2';
  if (code === 'randInt') return 'max';
  return /^rand(AlphaNum|Alpha|Numeric|Ascii)$/.test(code) ? 'printf `987654321%d`' : code;
}

/** `stable` is the objects, with `VARIES` for whatever is random or depends on the time or the revision. */
export type StableRender =
  | { objects: KubeObject[]; stable: KubeObject[]; failure?: undefined }
  | { objects?: undefined; stable?: undefined; failure: Failure };

function common(first: unknown, second: unknown): unknown {
  if (Array.isArray(first) && Array.isArray(second)) return first.map((item, index) => common(item, second[index]));
  if (isMap(first) && isMap(second)) return mapValues(first, (value, key) => common(value, second[key]));
  if (first === second) return first;
  if (typeof first !== 'string' || typeof second !== 'string') return VARIES;
  // Only that line of a configuration file. Keys and certificates share some lines by chance.
  const [lines, others] = [first.split('\n'), second.split('\n')];
  if (lines.length !== others.length || first.includes('-----BEGIN')) return VARIES;
  return lines.map((line, index) => (line === others[index] ? line : VARIES)).join('\n');
}

function steadied(objects: KubeObject[], again: KubeObject[] | undefined): KubeObject[] {
  if (again?.length !== objects.length) return objects;
  return objects.map(({ body, source }, index) =>
    kubeObject(
      mapValues(body, (value, key) => common(value, again[index]?.body[key])),
      source,
    ),
  );
}

/** Like `openRenderer`, with what differs at each deploy found out. `seesCluster`: `helm` gives `lookup` a cluster. */
export function stableRenderer({
  seesCluster,
  ...renderer
}: Renderer & { seesCluster?: boolean }): Render<StableRender> {
  const blind = seesCluster ? undefined : withoutCluster(renderer.chart);
  const original = blind?.chart ?? renderer.chart;
  const chart = rewriteCode(original, UNSORTED, (code) => `${code} | sortAlpha`) ?? original;
  const other = rewriteCode(chart, VOLATILE, otherThan);
  const render = openRenderer({ ...renderer, chart });
  const renderAgain = other && openRenderer({ ...renderer, chart: other });
  return async (releases, allowance) => {
    const first = await render(releases, allowance);
    const second = await renderAgain?.(releases.filter((release) => first.get(release)?.objects));
    const results = [...first].map(([release, { objects, failure }]): [ReleaseInput, StableRender] => {
      if (failure)
        return [release, { failure: blind?.mayCause(failure) ? { ...failure, mayNeedLookup: true } : failure }];
      const again = second?.get(release);
      if (again?.failure?.kind === 'cut-off') return [release, { failure: again.failure }];
      return [release, { objects, stable: steadied(objects, again?.objects) }];
    });
    return new Map(results);
  };
}
