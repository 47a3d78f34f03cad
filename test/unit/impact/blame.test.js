import { expect, test } from 'vitest';
import { blame, settleConflicts } from '../../../src/judge/verdict.ts';
import { blamesChange, fault } from '../../../src/model/finding.ts';

const missing = (name) => fault('reference-missing', name, 'it needs the Secret (hidden), which does not exist');

test.for([
  ['new', 'old'],
  ['old', 'new'],
])('a new fault is not lost behind an old one that reads alike: %s, %s', (names) => {
  const withChange = blame(names.map(missing), [missing('old')]);
  const [{ findings }] = settleConflicts([{ app: {}, withChange, without: [] }], () => false);
  expect(findings.filter(blamesChange)).toEqual([missing('new')]);
});
