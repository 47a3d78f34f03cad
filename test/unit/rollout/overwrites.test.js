import { expect, test } from 'vitest';
import { withWrite } from '../../../src/model/history.ts';

const [LONG_AGO, BEFORE, NOW] = ['01', '02', '03'].map((day) => `2026-01-${day}T00:00:00Z`);
const LOCATION = { helmRepo: 'oci://registry.example.com/apps', helmChart: 'epinio_appchart_web:1.0.0' };
const write = (version, overwrittenAt) => ({ time: BEFORE, version, overwrittenAt });

test.each([
  ['other content', 'old', [write('1.0.0')], true, NOW],
  ['the same content, stored again', 'new', [write('1.0.0')], true, undefined],
  ['a later change to the spec', 'new', [write('1.0.0', LONG_AGO)], false, LONG_AGO],
  ['a first push of the version', 'old', [write('0.9.0', LONG_AGO)], true, undefined],
  ['a rollback', 'old', [write('1.1.0'), write('1.0.0')], false, undefined],
  ['a rollback with other content', 'old', [write('1.1.0'), write('1.0.0')], true, NOW],
  ['a chart that was external, or an interrupted push', undefined, [write('1.0.0')], true, undefined],
  ['an interrupted overwrite', undefined, [write('1.0.0', BEFORE)], true, NOW],
])('the time of an overwrite, after %s', (_, digest, history, isPush, expected) => {
  const live = { name: 'web', spec: LOCATION, marks: { digest, history } };
  const marks = withWrite({ digest: 'new' }, LOCATION, live, { isPush }, Date.parse(NOW));
  expect(marks.history[0].overwrittenAt).toBe(expected);
});
