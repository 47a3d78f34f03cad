// Without a cluster, `lookup` finds nothing. A chart that then refuses to render may work well in the cluster.
import type { Chart } from '../model/chart.ts';
import { actionsOf, rewriteActions, STRING } from './templates.ts';

const LOOKUP = /(?<![.$\w"])lookup\s/;
const OPENS = /^\{\{-?\s*(if|with|range|define|block)\b/;
const REFUSAL = new RegExp(
  `(${STRING})|(?<![.$\\w])(?:(fail)\\b|required\\s+(?:${STRING}|[$.][\\w.]*|\\((?:${STRING}|[^()"\`]|\\([^()]*\\))*\\)))`,
  'g',
);

/** Stands for what was not found. It passes as a name, as base64, and as a name once decoded. */
const UNKNOWN = 'a2tja2tj';

export function callsLookup(chart: Chart): boolean {
  return actionsOf(chart).some(({ text }) => LOOKUP.test(text));
}

/** The quoted names of the helpers that call `lookup`. */
function helpersThatLookUp(chart: Chart): string[] {
  let helper: string | undefined;
  return actionsOf(chart).flatMap(({ text }) => {
    helper = /^\{\{-?\s*define\s+("[^"]+")/.exec(text)?.[1] ?? helper;
    return helper && LOOKUP.test(text) ? [helper] : [];
  });
}

/** The chart without each `required` and `fail` that depends on a lookup. Undefined when it has none. */
export function trustingLookups(chart: Chart): Chart | undefined {
  if (!callsLookup(chart)) return undefined;
  const helpers = helpersThatLookUp(chart);
  let file = '';
  let variables = new Set<string>();
  /** For each open block, whether a lookup decides it. */
  let blocks: boolean[] = [];
  return rewriteActions(chart, (text, path) => {
    if (path !== file) [file, variables, blocks] = [path, new Set(), []];
    const [, assigned = '', used = ''] = /^(?:([^"`]*?):?=)?(.*)$/s.exec(text) ?? [];
    const usesResult =
      LOOKUP.test(used) ||
      helpers.some((name) => used.includes(name)) ||
      (used.match(/\$\w+/g) ?? []).some((name) => variables.has(name));
    if (OPENS.test(text)) blocks.push(usesResult);
    else if (/^\{\{-?\s*else\b/.test(text)) blocks.push(Boolean(blocks.pop()) || usesResult);
    else if (/^\{\{-?\s*end\b/.test(text)) blocks.pop();
    if (!usesResult && !blocks.includes(true)) return text;
    for (const name of assigned.match(/\$\w+/g) ?? []) variables.add(name);
    return text.replace(REFUSAL, (_, quoted, fail) => quoted ?? (fail ? 'and ""' : `default "${UNKNOWN}"`));
  });
}
