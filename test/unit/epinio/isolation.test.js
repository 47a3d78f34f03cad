import { expect, test } from 'vitest';
import { assertIsolated } from '../../support/isolation.js';

test('a server that listens on every interface is not started beside a network', () => {
  const interfaces = { lo: [{ internal: true }], eth0: [{ internal: false }] };
  expect(() => assertIsolated('It', 'test:epinio', interfaces)).toThrow('use "npm run test:epinio"');
});
