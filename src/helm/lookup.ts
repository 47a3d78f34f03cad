// Without a cluster, `lookup` finds nothing. A chart that then refuses to render may work well in the cluster.
import type { Chart } from '../model/chart.ts';
import { withFiles } from '../model/chart.ts';
import type { HelmFailure } from './failure.ts';
import { parseActions, rewriteActions, STRING, TEMPLATE, type TemplateAction } from './templates.ts';

const LOOKUP = /(?<![.$\w"])lookup\s/;
const OPENS = /^\{\{-?\s*(if|with|range|define|block)\b/;
const REFUSAL = new RegExp(
  `(${STRING})|(?<![.$\\w])(?:(fail)\\b|required\\s+(?:${STRING}|[$.][\\w.]*|\\((?:${STRING}|[^()"\`]|\\([^()]*\\))*\\)))`,
  'g',
);

/** Stands for what was not found. It passes as a name, as base64, and as a name once decoded. */
const UNKNOWN = 'a2tja2tj';

const DEFINE = /^\{\{-?\s*define\s+"([^"]+)"/;
const HELPER_NAME = /(?<=\b(?:define|include|template)\s+")[^"]+(?=")/g;
const IS_PARTIAL = /(^|\/)_[^/]*$/;
/** Ends the name of a helper's copy that refuses nothing. */
const LENIENT = '.lenient';

/** The files that call `lookup`. */
export function lookupFiles(chart: Chart): Set<string> {
  return new Set(parseActions(chart).flatMap(({ path, text }) => (LOOKUP.test(text) ? path : [])));
}

const helpersIn = (action: string): string[] => (DEFINE.test(action) ? [] : (action.match(HELPER_NAME) ?? []));

/** The helpers that call `lookup`, by themselves or through others. */
function findLookingHelpers(actions: readonly TemplateAction[]): Set<string> {
  const looking = new Set<string>();
  for (let known = -1; known < looking.size; ) {
    known = looking.size;
    let helper: { name: string; path: string } | undefined;
    for (const { path, text } of actions) {
      const [, name] = DEFINE.exec(text) ?? [];
      if (name) helper = { name, path };
      else if (
        helper &&
        helper.path === path &&
        (LOOKUP.test(text) || helpersIn(text).some((each) => looking.has(each)))
      ) {
        looking.add(helper.name);
      }
    }
  }
  return looking;
}

/** Tells of an object's source whether it calls `lookup`, by itself or through helpers. Libraries hold many that go unused. */
export function dependsOnLookup(chart: Chart): (source: string) => boolean {
  const actions = parseActions(chart);
  const helpers = findLookingHelpers(actions);
  const paths = actions
    .filter(({ text }) => LOOKUP.test(text) || helpersIn(text).some((name) => helpers.has(name)))
    .map(({ path }) => path);
  // Any template may pass such a file, or a default in values.yaml, to `tpl`.
  if (paths.some((path) => !TEMPLATE.test(path))) return () => true;
  // A subchart's objects have its alias in their source.
  const withoutAlias = (path: string) => path.replace(/^(charts\/[^/]+\/)+/, 'charts/');
  const files = new Set(paths.map(withoutAlias));
  return (source) => files.has(withoutAlias(source));
}

/** Takes a chart's actions in order, and tells of each whether it uses what a lookup found, or runs because of that. */
function traceLookups(actions: readonly TemplateAction[]) {
  const looking = findLookingHelpers(actions);
  let file = '';
  let variables = new Set<string>();
  /** For each open block, whether a lookup decides it. */
  let blocks: boolean[] = [];
  return (text: string, path: string) => {
    if (path !== file || DEFINE.test(text)) [file, variables, blocks] = [path, new Set(), []];
    const [, assigned = '', used = ''] = /^(?:([^"`]*?):?=)?(.*)$/s.exec(text) ?? [];
    const holdsResult = LOOKUP.test(used) || (used.match(/\$\w+/g) ?? []).some((name) => variables.has(name));
    const usesResult = holdsResult || helpersIn(used).some((name) => looking.has(name));
    if (OPENS.test(text)) blocks.push(usesResult);
    else if (/^\{\{-?\s*else\b/.test(text)) blocks.push(Boolean(blocks.pop()) || usesResult);
    else if (/^\{\{-?\s*end\b/.test(text)) blocks.pop();
    const depends = usesResult || blocks.includes(true);
    if (depends) for (const name of assigned.match(/\$\w+/g) ?? []) variables.add(name);
    // A helper that looks up is traced where it is defined, so merely calling it excuses none of its refusals.
    return { depends, holdsResult, passesOn: holdsResult || blocks.includes(true) };
  };
}

const withoutRefusals = (action: string) =>
  action.replace(REFUSAL, (_, quoted, fail) => quoted ?? (fail ? 'and ""' : `default "${UNKNOWN}"`));

/**
 * The chart without each `required` and `fail` that depends on a lookup, also in the helpers that it then calls.
 * `mayCause` tells an error at a place that reads a lookup's result. Undefined for a chart that has no lookup.
 */
export function withoutCluster(chart: Chart): { chart: Chart; mayCause(failure: HelmFailure): boolean } | undefined {
  const actions = parseActions(chart);
  if (!actions.some(({ text }) => LOOKUP.test(text))) return undefined;
  const partials = actions.filter(({ path }) => IS_PARTIAL.test(path));
  const helpers = new Set(partials.flatMap(({ text }) => DEFINE.exec(text)?.[1] ?? []));
  const toLenient = (action: string) =>
    action.replace(HELPER_NAME, (name) => (helpers.has(name) ? name + LENIENT : name));

  const trace = traceLookups(actions);
  const trusting = rewriteActions(chart, (text, path) => {
    const { depends, passesOn } = trace(text, path);
    return depends ? withoutRefusals(passesOn ? toLenient(text) : text) : text;
  });
  const lenient = rewriteActions(chart, (text) => withoutRefusals(toLenient(text))) ?? chart;
  const copies = [...new Set(partials.map(({ path }) => path))].map(
    (path) => [path + LENIENT, lenient.files.get(path)] as const,
  );

  const retrace = traceLookups(actions);
  const readers = actions.filter(({ text, path }) => retrace(text, path).holdsResult);
  return {
    chart: trusting ? withFiles(trusting, copies) : chart,
    mayCause: ({ kind, source, line, inside = `${source}:${line}` }) =>
      kind === 'broken' && readers.some((action) => `${action.path}:${action.line}` === inside),
  };
}
