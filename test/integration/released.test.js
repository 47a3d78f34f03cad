// What each release stored opens with no write.
// formats.test.js does the same for its marks in a cluster.
import { describe, expect, test } from 'vitest';
import { needs } from '../support/index.js';
import { storedDigests } from '../support/release/digests.js';
import { breaksOf, folderOf, RELEASES, recorded } from '../support/release/fixtures.js';
import { RUNS } from '../support/release/runs.js';

describe.each(RELEASES)('release %s', (version) => {
  needs('helm4')("the bundle of today reads the release's files as the release did", () => {
    test.for(Object.entries(recorded(version, 'runs')))('%s', async ([title, released]) => {
      expect(breaksOf(released, await RUNS[title](folderOf(version)))).toEqual([]);
    });
  });

  test('charts get the digests and specs that the release gave them', async () => {
    expect(await storedDigests()).toEqual(recorded(version, 'digests'));
  });
});
