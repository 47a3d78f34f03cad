// .helmignore, with Go's file globs. Glob libraries follow the shell, with braces, `[!a]` and hidden dotfiles.

import { BoundedCache } from '../lib/memo.ts';
import { decodeText } from '../model/bytes.ts';
import { error, hasErrors, type Problem, ProblemError, warning, withWayOut } from '../model/problem.ts';
import { assertNotUtf16 } from './helm-yaml.ts';

/** A part of the pattern between stars. Each of its tests takes one character. A malformed chunk has no tests. */
interface GlobChunk {
  afterStar: boolean;
  tests?: ((character: string) => boolean)[];
}

const CHUNK = /(\**)((?:\\.?|\[(?:\\.?|[^\]\\])*\]?|[^*\\[])*)/gsu;
const MEMBER = String.raw`(?:\\.|[^\\\]-])`;
const TOKEN = new RegExp(String.raw`\[(?:\^|(?!\^))(?:${MEMBER}(?:-${MEMBER})?)+\]|\\.|[^\\[]`, 'gsuy');
const SPAN = new RegExp(`(${MEMBER})(?:-(${MEMBER}))?`, 'gsu');

function toCodePoint(member: string): number {
  return member.codePointAt(member.startsWith('\\') ? 1 : 0) ?? 0;
}

function compileToken(token: string): (character: string) => boolean {
  if (token === '?') return (character) => character !== '/';
  if (!token.startsWith('[')) {
    const literal = String.fromCodePoint(toCodePoint(token));
    return (character) => character === literal;
  }
  const negated = token.startsWith('[^');
  const spans = [...token.slice(negated ? 2 : 1, -1).matchAll(SPAN)].map(([, low = '', high = low]) => ({
    low: toCodePoint(low),
    high: toCodePoint(high),
  }));
  return (character) => {
    const code = character.codePointAt(0) ?? 0;
    return spans.some(({ low, high }) => low <= code && code <= high) !== negated;
  };
}

function parseChunks(pattern: string): GlobChunk[] {
  return [...pattern.matchAll(CHUNK)]
    .filter(([whole]) => whole !== '')
    .map(([, stars, text = '']) => {
      const tokens = text.match(TOKEN) ?? [];
      return { afterStar: stars !== '', tests: tokens.join('') === text ? tokens.map(compileToken) : undefined };
    });
}

/** Most charts have the rules that `helm create` wrote. The capacity is in characters. */
const known = new BoundedCache<GlobChunk[]>(16 * 1024);

/** The result is undefined when matching reaches a malformed part of the pattern. Names come split into characters. */
export function compileGlob(pattern: string): (name: readonly string[]) => boolean | undefined {
  const chunks = known.get(pattern) ?? parseChunks(pattern);
  known.set(pattern, chunks, pattern.length);
  return (name) => {
    let at = 0;
    for (const [index, { afterStar, tests }] of chunks.entries()) {
      if (!tests) return undefined;
      const isLast = index === chunks.length - 1;
      const fits = () =>
        (isLast ? at + tests.length === name.length : at + tests.length <= name.length) &&
        tests.every((test, offset) => test(name[at + offset] ?? ''));
      while (!fits()) {
        if (!afterStar || at >= name.length || name[at] === '/') return false;
        at++;
      }
      at += tests.length;
    }
    return at === name.length;
  };
}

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

function findRuleError(text: string): string | undefined {
  if (text.includes('**')) {
    return withWayOut(
      `Helm refuses ** in "${text}"`,
      'a pattern without a slash, such as *.md, already matches at any depth',
    );
  }
  // Helm tries each pattern on this one name, so a fault further along goes unnoticed.
  if (compileGlob(text)([...'abc']) !== undefined) return undefined;
  return withWayOut(
    `Helm refuses the pattern "${text}"`,
    'close each [ ], or write \\[ and \\\\ for the characters themselves',
  );
}

/** Why a rule that Helm accepts cannot hide what it was meant to. */
function findRuleMistake(text: string): string | undefined {
  if (text.includes('\ufffd')) return withWayOut('it is not UTF-8', 'save the file as UTF-8');
  if (/\s#/.test(text)) return withWayOut('Helm takes the # for part of it', 'give the comment a line of its own');
  if (/\\[\p{L}\p{N}]|\w\\\*/u.test(text))
    return withWayOut('\\ is an escape to Helm', `write ${text.replaceAll('\\', '/')}`);
  return text.startsWith('./') ? withWayOut('Helm matches nothing with ./', `write ${text.slice(1)}`) : undefined;
}

/** Helm's rules, which are not git's: see docs/reference/packaging.md. */
export function parseHelmignore(bytes: Buffer, file: string): Helmignore {
  assertNotUtf16(bytes, file);
  const tooLong = (limit: string) =>
    new ProblemError(error('helmignore', withWayOut(`the file has more than ${limit}`, 'use fewer rules'), { file }));
  if (bytes.length > MAX_BYTES) throw tooLong(`${MAX_BYTES / 1024} KiB`);
  const lines = decodeText(bytes)
    .split('\n')
    .map((text, index) => ({ text: text.trim(), line: index + 1 }));
  const rules = lines.filter(({ text }) => text !== '' && !text.startsWith('#'));
  if (rules.length > MAX_RULES) throw tooLong(`${MAX_RULES} rules`);
  const problems = rules.flatMap(({ text, line }): Problem[] => {
    const fault = findRuleError(text);
    if (fault) return [error('helmignore', fault, { file, line })];
    const slip = findRuleMistake(text);
    return slip ? [warning('helmignore', `this rule misses what it is meant for, as ${slip}`, { file, line })] : [];
  });
  const runOn = lines.find(({ text }) => text.includes('\r'));
  if (runOn) {
    const message = withWayOut('Helm reads lines that end in CR alone as one line', 'save the file with LF or CRLF');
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
    ? withWayOut(
        `${fact}: in Helm, ! brings nothing back, and hides everything that does not match`,
        'remove it, and list only what to leave out',
      )
    : withWayOut(fact, 'remove the rule or make it narrower');
}

/** A file of this name in `charts/` keeps the chart's .helmignore away from subcharts. Helm skips it. */
export const AS_STORED = 'charts/.as-stored';
