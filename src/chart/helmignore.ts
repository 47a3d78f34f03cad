import { decodeText } from '../lib/yaml/parse.ts';
import { error, hasErrors, type Problem, ProblemError, warning } from '../model/problem.ts';
import { compileGlob } from './glob.ts';
import { assertNotUtf16 } from './helm-yaml.ts';

const MAX_BYTES = 64 * 1024;
const MAX_RULES = 1000;

export interface IgnoreRule {
  text: string;
  /** Absent for the rule that is built into Helm. */
  line?: number;
}

export interface Helmignore {
  /** Gives the first rule that hides a path. Hidden folders are not to be entered. */
  ignore(path: string, isFolder: boolean): IgnoreRule | undefined;
  warnings: Problem[];
}

function compileRule(rule: IgnoreRule) {
  const negated = rule.text.startsWith('!');
  const foldersOnly = rule.text.endsWith('/');
  const pattern = rule.text.slice(negated ? 1 : 0, foldersOnly ? -1 : undefined);
  const anchored = pattern.includes('/');
  const glob = compileGlob(pattern.replace(/^\//, ''));
  return {
    rule,
    hides: (path: string[], base: string[], isFolder: boolean) =>
      ((isFolder || !foldersOnly) && glob(anchored ? path : base) === true) !== negated,
  };
}

const BUILT_IN = compileRule({ text: 'templates/.?*' });

function faultOf(text: string): string | undefined {
  if (text.includes('**')) {
    return `Helm refuses ** in "${text}"; a pattern without a slash, such as *.md, already matches at any depth`;
  }
  // Helm tries each pattern on this one name, so a fault further along goes unnoticed.
  if (compileGlob(text)([...'abc']) !== undefined) return undefined;
  return `Helm refuses the pattern "${text}"; close each [ ], or write \\[ and \\\\ for the characters themselves`;
}

/** Why a rule that Helm accepts cannot hide what it was meant to. */
function slipOf(text: string): string | undefined {
  if (text.includes('\ufffd')) return 'it is not UTF-8; save the file as UTF-8';
  if (/\s#/.test(text)) return 'Helm takes the # for part of it; give the comment a line of its own';
  if (/\\[\p{L}\p{N}]|\w\\\*/u.test(text)) return `\\ is an escape to Helm; write ${text.replaceAll('\\', '/')}`;
  return text.startsWith('./') ? `Helm matches nothing with ./; write ${text.slice(1)}` : undefined;
}

/** Helm's rules, which are not git's: see docs/reference/packaging.md. */
export function parseHelmignore(bytes: Buffer, file: string): Helmignore {
  assertNotUtf16(bytes, file);
  const tooLong = (limit: string) =>
    new ProblemError(error('helmignore', `the file has more than ${limit}; use fewer rules`, { file }));
  if (bytes.length > MAX_BYTES) throw tooLong(`${MAX_BYTES / 1024} KiB`);
  const lines = decodeText(bytes)
    .split('\n')
    .map((text, index) => ({ text: text.trim(), line: index + 1 }));
  const rules = lines.filter(({ text }) => text !== '' && !text.startsWith('#'));
  if (rules.length > MAX_RULES) throw tooLong(`${MAX_RULES} rules`);
  const problems = rules.flatMap(({ text, line }): Problem[] => {
    const fault = faultOf(text);
    if (fault) return [error('helmignore', fault, { file, line })];
    const slip = slipOf(text);
    return slip ? [warning('helmignore', `this rule misses what it is meant for, as ${slip}`, { file, line })] : [];
  });
  const runOn = lines.find(({ text }) => text.includes('\r'));
  if (runOn) {
    const message = 'Helm reads lines that end in CR alone as one line; save the file with LF or CRLF';
    problems.push(warning('helmignore', message, { file, line: runOn.line }));
  }
  if (hasErrors(problems)) throw new ProblemError(...problems);

  const compiled = [...rules.map(compileRule), BUILT_IN];
  function ignore(path: string, isFolder: boolean): IgnoreRule | undefined {
    const whole = [...path];
    const base = whole.slice(whole.lastIndexOf('/') + 1);
    return compiled.find(({ hides }) => hides(whole, base, isFolder))?.rule;
  }
  return { ignore, warnings: problems };
}

/** Says what a rule did, and why when that is a surprise. */
export function describeHiding({ text }: IgnoreRule, what: string): string {
  const fact = `the rule "${text}" hides ${what}`;
  return text.startsWith('!')
    ? `${fact}: in Helm, ! brings nothing back, and hides everything that does not match. Remove it, and list only what to leave out`
    : `${fact}; remove the rule or make it narrower`;
}

/** A file of this name in `charts/` keeps the chart's .helmignore away from subcharts. Helm skips it. */
export const AS_STORED = 'charts/.as-stored';
