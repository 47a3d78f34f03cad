import fc from 'fast-check';
import { expect, test } from 'vitest';
import { splitMarkLine, withMarkLine } from '../../../src/model/mark-line.ts';

const marks = { owner: 'git.example.com/acme/charts', source: 'charts/web', commit: '4f2a', digest: 'v1:sha256:00ff' };
const LINE = '[chartsync v1] owner=git.example.com/acme/charts source=charts/web commit=4f2a digest=v1:sha256:00ff';

test('the marks are one readable last line', () => {
  expect(withMarkLine('A web app.', marks)).toBe(`A web app.\n${LINE}`);
  expect(withMarkLine('', { owner: '', source: 'my charts/café', versionOf: 'web', keep: true })).toBe(
    '[chartsync v1] owner="" source="my charts/café" versionOf=web keep=true',
  );
});

test('any description and any marks come back as they went in', () => {
  const awkward = fc.constantFrom(
    ' ',
    '\n',
    '\r',
    '"',
    '\\',
    '=',
    '\u2028',
    '\u0085',
    ' keep=true',
    LINE,
    '[chartsync v9]',
  );
  const text = fc.string({ unit: fc.oneof(awkward, fc.string({ unit: 'binary', maxLength: 3 })) });
  const anyMarks = fc.record(
    { owner: text, source: text, commit: text, digest: text, versionOf: text, keep: fc.constant(true) },
    { requiredKeys: ['owner', 'source'] },
  );
  fc.assert(
    fc.property(text, anyMarks, (description, marks) => {
      expect(splitMarkLine(withMarkLine(description, marks))).toEqual({ description, marks });
      expect(withMarkLine('', marks)).not.toMatch(/[\n\r\u0085\u2028]/);
    }),
    { seed: 6, numRuns: 2000 },
  );
});

test('a pending push records no digest', () => {
  expect(splitMarkLine(withMarkLine('Web', marks, { pushPending: true }))).toEqual({
    description: 'Web',
    marks: { ...marks, digest: undefined },
    pushPending: true,
  });
});

test.each(['\n', '\r\n', '  \n\n', ' later=field'])('%j after the line changes nothing', (tail) => {
  expect(splitMarkLine(`Web\n${LINE}${tail}`)).toEqual({ description: 'Web', marks });
});

test.each([
  '',
  'Plain text\n',
  `${LINE}\nMore text`,
  `See ${LINE}`,
  '[chartsync v1] is what wrote this',
  '[chartsync v1] owner=acme',
  '[chartsync v1] owner=acme source="unclosed',
  '[chartsync v1] owner=acme source="\\x"',
])('%j holds no marks', (description) => {
  expect(splitMarkLine(description)).toEqual({ description });
});

test('a newer format is untouchable, whatever follows its header', () => {
  expect(splitMarkLine('Web\n[chartsync v4] {"new": 1}')).toEqual({
    description: 'Web',
    untouchable: {
      code: 'newer-format',
      fact: 'it has marks of format 4, which takes a newer chartsync',
      wayOut: 'upgrade chartsync',
    },
  });
});
