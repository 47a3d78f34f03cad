// Some output differs at every deploy. Rendering twice shows which, so that it is not taken for a change.
import { isMap } from '../../yaml/parse.ts';
import { mapValues } from '../data.ts';
import type { Release } from '../release.ts';
import { actionsOf, rewriteCode } from '../templates.ts';
import { type KubeObject, kubeObject } from './manifest.ts';
import { type Rendered, type Renderer, render } from './render.ts';

export const VARIES = '(differs at each deploy)';

const RANDOM = /(?<![.$\w])(rand[A-Z]\w*|uuidv4|shuffle|gen[A-Z]\w*|htpasswd|bcrypt|encryptAES|ago)\b/;
const CLOCK = /(?<![.$\w])now\b|[$\w.]*\.Release\.Revision\b/;

/** Changes each field of a date: 400 days, and then some. */
const LATER = '(now | dateModify "9601h1m1s")';

export type Steady = Rendered & {
  /** The objects, with `VARIES` for whatever is random or depends on the time or the revision. */
  steady?: KubeObject[];
};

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

export async function renderSteady(renderer: Renderer, releases: readonly Release[]): Promise<Map<Release, Steady>> {
  const later = rewriteCode(renderer.chart, CLOCK, (found) => (found === 'now' ? LATER : '2'));
  const isVolatile = later !== undefined || actionsOf(renderer.chart).some(({ text }) => RANDOM.test(text));
  const first = await render(renderer, releases);
  const working = isVolatile ? releases.filter((release) => first.get(release)?.objects) : [];
  const second = await render({ ...renderer, chart: later ?? renderer.chart }, working);
  return new Map(
    [...first].map(([release, rendered]) => [
      release,
      { ...rendered, steady: rendered.objects && steadied(rendered.objects, second.get(release)?.objects) },
    ]),
  );
}
