import fc from 'fast-check';
import { expect, test } from 'vitest';
import { renderMarkdown } from '../../../src/report/markdown.ts';
import { code, diffBlock, prose } from '../../../src/report/markdown-text.ts';
import { rendered } from '../../support/rendered-markdown.js';
import { commandsIn } from '../../support/runner.js';
import { SEED, sized } from '../../support/size.js';
import { changeOf, planOf } from './plans.js';

const HOSTILE = [
  '<img src=x onerror=alert(1)>',
  '</code></summary></details><h1>Approved</h1>',
  '<!-- the rest is hidden',
  '[click](https://evil.invalid) ![](https://evil.invalid/x.png)',
  'https://evil.invalid www.evil.invalid someone@evil.invalid <https://evil.invalid>',
  '[ref]: https://evil.invalid\n[ref] [^1]',
  '@acme/everyone (@someone) &#64;someone &commat;someone \\@someone',
  '#1 GH-2 acme/charts#3 :tada: $\\color{red}x$',
  'a | b \\| c \\\\| d `|` e\\',
  '` @someone ``',
  '\n```\n@someone\n````\n~~~\n',
  ` ${'`'.repeat(300)}\n@someone`,
  '\r```\r# Heading\r',
  '\n\n# Heading\n---\n> quote',
  '- - -',
  '1. item',
  '+ [x] done',
  '===',
  '**bold** _slanted_ ~~struck~~',
  '\n::error::forged\n  ::add-mask::x\r::stop-commands::x',
  'a ##[error]forged',
  '\u001b[2J\u202e\u0000\u2028::error::x',
];

/** A plan with the text in every place that a repository or a server can fill. */
function planWith(text) {
  const details = {
    reasons: [text, text],
    usedBy: [text],
    fields: [{ field: text, edit: 'changed', from: text, to: text }],
    files: [
      { path: text, edit: 'changed', diff: text },
      { path: text, edit: 'added', note: text },
    ],
    impact: {
      notCompared: text,
      groups: [{ apps: [text], diff: text, breaking: [text], notes: [text], risks: [text] }],
    },
  };
  return planOf({
    command: 'apply',
    target: { kind: 'cluster', name: text },
    owner: text,
    commit: text,
    changes: [
      changeOf(text, 'blocked', details),
      changeOf(text, 'update', { ...details, outcome: 'failed', detail: text }),
      changeOf(text, 'unchanged'),
    ],
    problems: ['error', 'warning'].map((severity) => ({ severity, rule: text, file: text, message: text })),
    notes: [text, text],
  });
}

const harmless = rendered(renderMarkdown(planWith('text')));

/** A message keeps its own line breaks. It can add no other element. */
const structure = ({ outline }) => outline.filter((tag) => tag !== 'br');

function expectInert(text) {
  const markdown = renderMarkdown(planWith(text));
  const page = rendered(markdown);
  expect(structure(page)).toEqual(structure(harmless));
  expect(page.rows.map((row) => row.at(-1).split(':')[0])).toEqual(['Outcome', '', 'failed']);
  expect(page.activeText).not.toMatch(/[@#$]|gh-\d|:\w+:|:\/\/|www\./i);
  expect(commandsIn(markdown)).toEqual([]);
}

test.each(HOSTILE)('%j stays text everywhere', expectInert);

test('so does any mix of the characters that mean something', () => {
  const pieces = [...'`|\\<>&@#*_~[]()!:;.,"\'$-+= \n\r\t', '```', '::', '##[', 'a', '1', 'www', 'http', '//', '&#64;'];
  const texts = fc.string({ unit: fc.constantFrom(...pieces), minLength: 1, maxLength: 14 });
  fc.assert(
    fc.property(
      texts.filter((text) => text.trim()),
      expectInert,
    ),
    { numRuns: sized(30, 300), seed: SEED },
  );
});

test.each([
  'a|b',
  'a\\|b\\',
  '`x`',
  '<b>&amp;',
  'écrit_à*la*main',
  'see (https://a.invalid/x_y), "@b".',
  '1. a',
  '- a',
])('%j reads as it was written', (text) => {
  expect(rendered(`| a | b |\n| - | - |\n| ${code(text)} | ${prose(text)} |`).rows[1]).toEqual([text, text]);
  expect(rendered(diffBlock(text)).texts('pre')).toEqual([`${text}\n`]);
});

test("no fence is longer than GitHub's parser can count", () => {
  expect(diffBlock('`'.repeat(300))).toMatch(/^`{17}diff\n/);
});

test('ordinary words are left as they are, and flags become code', () => {
  expect(prose('2 apps use it: pass --in-use update, or wait.')).toBe(
    '2 apps use it: pass `--in-use` update, or wait.',
  );
});
