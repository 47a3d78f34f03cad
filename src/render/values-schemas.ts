// Helm loads any URL or file that a values.schema.json refers to, and charts come from pull requests.
import type { Chart } from '../model/chart.ts';
import { withFiles } from './templates.ts';

const SCHEMA_FILE = /^(charts\/[^/]+\/)*values\.schema\.json$/;
const REFERENCE = /^\$(ref|dynamicRef|recursiveRef|schema)$/;
/** A part of the same schema, or a draft that is built into Helm. */
const AT_HAND = /^(#|$|https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema#?$)/;

function kindOf(text: string): 'whole' | 'external' | 'broken' {
  let isExternal = false;
  try {
    JSON.parse(text, (key, value) => {
      isExternal ||= REFERENCE.test(key) && typeof value === 'string' && !AT_HAND.test(value);
    });
  } catch {
    return 'broken';
  }
  return isExternal ? 'external' : 'whole';
}

function schemasOf(chart: Chart) {
  return [...chart.files]
    .filter(([path]) => SCHEMA_FILE.test(path))
    .map(([path, bytes]) => ({ path, text: String(bytes), kind: kindOf(String(bytes)) }));
}

/** The paths of the schemas that refer to anything outside themselves. */
export function externalSchemas(chart: Chart): string[] {
  return schemasOf(chart).flatMap(({ path, kind }) => (kind === 'external' ? [path] : []));
}

/** The chart as Helm may have it. A broken schema stays for Helm to report, but with no keyword that it could follow. */
export function withoutExternalSchemas(chart: Chart): Chart {
  const changed = schemasOf(chart)
    .filter(({ kind }) => kind !== 'whole')
    .map(({ path, text, kind }) => [path, kind === 'broken' ? text.replace(/\$|\\u0024/g, '_') : undefined] as const);
  return withFiles(chart, changed);
}
