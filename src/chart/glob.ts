// Go's file globs, which Helm uses. Glob libraries follow the shell, with braces, `[!a]` and hidden dotfiles.
import { BoundedCache } from './cache.ts';

/** A stretch of the pattern between stars. Each of its tests takes one character; a malformed stretch has none. */
interface Stretch {
  afterStar: boolean;
  tests?: ((character: string) => boolean)[];
}

const STRETCH = /(\**)((?:\\.?|\[(?:\\.?|[^\]\\])*\]?|[^*\\[])*)/gsu;
const MEMBER = String.raw`(?:\\.|[^\\\]-])`;
const TOKEN = new RegExp(String.raw`\[(?:\^|(?!\^))(?:${MEMBER}(?:-${MEMBER})?)+\]|\\.|[^\\[]`, 'gsuy');
const SPAN = new RegExp(`(${MEMBER})(?:-(${MEMBER}))?`, 'gsu');

function codeOf(member: string): number {
  return member.codePointAt(member.startsWith('\\') ? 1 : 0) ?? 0;
}

function testOf(token: string): (character: string) => boolean {
  if (token === '?') return (character) => character !== '/';
  if (!token.startsWith('[')) {
    const literal = String.fromCodePoint(codeOf(token));
    return (character) => character === literal;
  }
  const negated = token.startsWith('[^');
  const spans = [...token.slice(negated ? 2 : 1, -1).matchAll(SPAN)].map(([, low = '', high = low]) => ({
    low: codeOf(low),
    high: codeOf(high),
  }));
  return (character) => {
    const code = character.codePointAt(0) ?? 0;
    return spans.some(({ low, high }) => low <= code && code <= high) !== negated;
  };
}

function stretchesOf(pattern: string): Stretch[] {
  return [...pattern.matchAll(STRETCH)]
    .filter(([whole]) => whole !== '')
    .map(([, stars, text = '']) => {
      const tokens = text.match(TOKEN) ?? [];
      return { afterStar: stars !== '', tests: tokens.join('') === text ? tokens.map(testOf) : undefined };
    });
}

/** Most charts have the rules that `helm create` wrote. The capacity is in characters. */
const known = new BoundedCache<Stretch[]>(16 * 1024);

/** The result is undefined when matching reaches a malformed part of the pattern. Names come split into characters. */
export function compileGlob(pattern: string): (name: readonly string[]) => boolean | undefined {
  const stretches = known.get(pattern) ?? stretchesOf(pattern);
  known.set(pattern, stretches, pattern.length);
  return (name) => {
    let at = 0;
    for (const [index, { afterStar, tests }] of stretches.entries()) {
      if (!tests) return undefined;
      const isLast = index === stretches.length - 1;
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
