import { expect, test } from 'vitest';
import { createSecrets } from '../../../src/lib/secrets.ts';
import { printable, redact } from '../../../src/report/redact.ts';

function secretsWith(...values) {
  const secrets = createSecrets();
  for (const value of values) secrets.add(value);
  return secrets;
}

test('a credential is hidden in a field that no code knows of, at any depth', () => {
  const result = { later: [{ added: { text: 'a s3cret b', list: ['s3cret'], count: 2, none: undefined } }] };
  expect(redact(result, secretsWith('s3cret'))).toEqual({
    later: [{ added: { text: 'a *** b', list: ['***'], count: 2 } }],
  });
  expect(result.later[0].added.text).toBe('a s3cret b');
});

test('a password that is also a name or one of our words leaves those fields whole', () => {
  const change = { name: 'shop', action: 'update', usedBy: ['workspace/shop'], detail: 'shop refused the update' };
  expect(redact(change, secretsWith('shop', 'update'))).toEqual({ ...change, detail: '*** refused the ***' });
});

test('objects under such a field are still searched', () => {
  expect(redact({ apps: [{ detail: 's3cret' }] }, secretsWith('s3cret'))).toEqual({ apps: [{ detail: '***' }] });
});

test('a credential is hidden before its control characters are escaped', () => {
  expect(printable('a pass\x1bword \x1b', secretsWith('pass\x1bword'))).toBe('a *** \\x1b');
});
