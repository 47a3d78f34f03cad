// Slips of the keyboard. They know lines and YAML's punctuation, and nothing about Kubernetes or what is harmful.
import { drop, endOfBlock, indentOf } from './text.js';

const FIELD = /^(\s*(?:- )?)([\w./-]+):(.*)$/;
const LITERAL = /^(\s*(?:- )?[\w./-]+: )([^{[\s][^{]*)$/;
const NUMBER = /(?<=: )\d+/;

const withoutLetter = (word, random) => {
  const at = random.below(word.length);
  return word.slice(0, at) + word.slice(at + 1);
};
const inLine = (pattern, rewrite) => ({
  fits: pattern,
  apply: (lines, at, random) =>
    lines.with(
      at,
      lines[at].replace(pattern, (...groups) => rewrite(groups, random)),
    ),
});
const newValue = (rewrite) => inLine(LITERAL, ([, start, value], random) => start + rewrite(value, random));
const blockAt = (lines, at) => lines.slice(at, endOfBlock(lines, at));

const LINE_MUTATORS = {
  'delete a line': { fits: /\S/, apply: (lines, at) => lines.toSpliced(at, 1) },
  'delete a block': { fits: FIELD, apply: (lines, at) => lines.toSpliced(at, blockAt(lines, at).length) },
  'repeat an item': { fits: /^\s*- /, apply: (lines, at) => lines.toSpliced(at, 0, ...blockAt(lines, at)) },
  'swap two lines': { fits: FIELD, apply: (lines, at) => lines.toSpliced(at, 2, lines[at + 1], lines[at]) },
  'move a block left': {
    fits: /^ {2,}\w/,
    apply: (lines, at) =>
      lines.toSpliced(at, blockAt(lines, at).length, ...blockAt(lines, at).map((line) => line.slice(2))),
  },
  'add a comment': {
    fits: FIELD,
    apply: (lines, at) => lines.toSpliced(at, 0, `${' '.repeat(indentOf(lines[at]))}# why`),
  },
  'misspell a key': inLine(FIELD, ([, start, key, rest], random) => `${start}${withoutLetter(key, random)}:${rest}`),
  'misspell a value': newValue(withoutLetter),
  'quote a value': newValue((value) => JSON.stringify(value)),
  'change the case of a value': newValue((value) => (/[A-Z]/.test(value) ? value.toLowerCase() : value.toUpperCase())),
  'put a value in a list': newValue((value) => `[${value}]`),
  'empty a value': newValue((_, random) => random.pick(['', '""'])),
  'replace a value': newValue((_, random) => random.pick(['true', 'no', '1.5', 'other', 'a_b', '10%'])),
  'change a number': inLine(NUMBER, ([number], random) => random.pick([0, -1, number * 2, +number + 1, 70_000])),
  'drop a quote function': inLine(/ \| quote/, () => ''),
  'change an indent function': inLine(
    /nindent (\d+)/,
    ([, depth], random) => `nindent ${+depth + random.pick([-2, 2])}`,
  ),
  'misspell a reference': inLine(/(?<=\.Values[\w.]*\.)\w+(?= )/, ([name], random) => withoutLetter(name, random)),
  'extend a name': inLine(
    /name: \{\{ include "name" .*$/i,
    ([text], random) => text + random.pick(['-v2', '.app', '_1']),
  ),
};

const isEdited = (path) => path.startsWith('templates/') || path === 'values.yaml';

/** `{ name, change }` for one random slip in `files`. */
export function mutation(files, random) {
  const paths = Object.keys(files).filter(isEdited);
  if (random.below(30) === 0) {
    const path = random.pick(paths);
    return { name: `delete ${path}`, change: drop(path) };
  }
  const [name, { fits, apply }] = random.pick(Object.entries(LINE_MUTATORS));
  const places = paths.flatMap((path) =>
    files[path].split('\n').flatMap((line, at) => (fits.test(line) ? [{ path, at, line }] : [])),
  );
  const { path, at, line } = random.pick(places);
  const text = apply(files[path].split('\n'), at, random).join('\n');
  return { name: `${name} at ${path}:${at + 1} (${line.trim()})`, change: () => ({ ...files, [path]: text }) };
}
