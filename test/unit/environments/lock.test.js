import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { DISK } from '../../../src/repository/files.ts';
import { lockText, readLock } from '../../../src/scan/lock.ts';
import { ROOT, tempDir, writeTree } from '../../support/index.js';

const [commit, digest] = ['1'.repeat(40), `v1:sha256:${'f'.repeat(64)}`];
const ENTRIES = [
  { name: '1.10', environment: 'no', commit, source: 'my specs/#1.yaml' },
  { name: 'web', environment: 'production', version: '1.0.0', commit, digest, source: 'charts/web' },
  { name: 'web', environment: 'staging', version: '1.1', commit, digest, overlay: 'none', source: 'charts/web' },
  { name: 'web-a', environment: 'staging', commit, overlay: { commit, source: 'a.yaml' }, source: 'web-a.yaml' },
];

const read = (text) => readLock({ files: DISK, root: writeTree(tempDir('repo'), { 'chartsync.lock': text }) });

test('a lock is sorted, reads back as it was written, and meets its schema', () => {
  const text = lockText(ENTRIES.toReversed());
  expect(text).toBe(lockText(ENTRIES));
  expect(read(text)).toMatchObject(ENTRIES);
  const isValid = new Ajv().compile(JSON.parse(readFileSync(join(ROOT, 'schemas/lock.schema.json'), 'utf8')));
  expect([text, lockText([]), text.replace(commit, 'main')].map((each) => isValid(load(each)))).toEqual([
    true,
    true,
    false,
  ]);
});

test('format 1 opens, also when an entry was deleted by hand', () => {
  const text = `formatVersion: 1
appCharts:
  api:
  web:
    production:
      version: 1.0.0
      commit: ${commit}
      digest: ${digest}
      source: charts/web
`;
  expect(read(text)).toEqual([{ ...ENTRIES[1], place: { file: 'chartsync.lock', line: 5 } }]);
});
