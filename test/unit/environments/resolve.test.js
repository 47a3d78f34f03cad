import { expect, test } from 'vitest';
import { resolveLock } from '../../../src/commands/promote/resolve.ts';
import { DISK } from '../../../src/repository/files.ts';
import { lockText, readLock } from '../../../src/scan/lock.ts';
import { environmentsRepo, messagesOf, PINNED } from '../../support/environments.js';
import { testRuntime } from '../../support/runtime.js';

const entry = (name, version) => ({ name, environment: 'production', version, commit: '1'.repeat(40), source: name });
const lockOf = (versions) => ({ 'chartsync.lock': lockText(Object.entries(versions).map((each) => entry(...each))) });

/** A repository in the middle of a merge that git could not finish. Each side gives its versions by name. */
async function merging(base, ours, theirs) {
  const repo = await environmentsRepo({ ...PINNED, ...(base && lockOf(base)) });
  await repo.git('switch', '--quiet', '--create', 'topic');
  await repo.commit(lockOf(theirs));
  await repo.git('switch', '--quiet', 'main');
  await repo.commit(lockOf(ours));
  await expect(repo.git('merge', 'topic')).rejects.toThrow();
  const resolve = (options = {}) => resolveLock({ path: '.', options, runtime: testRuntime({ cwd: repo.dir }) }, []);
  const versions = () =>
    Object.fromEntries(readLock({ files: DISK, root: repo.dir }).map(({ name, version }) => [name, version]));
  return { ...repo, resolve, versions };
}

test.each([
  ['both create the lock', undefined, { api: '1' }, { app: '2' }, { api: '1', app: '2' }],
  [
    'both add at one place, and one retires and promotes others',
    { wax: '1', web: '1' },
    { wax: '1', web: '1', 'web-a': '1' },
    { web: '2', 'web-b': '1' },
    { web: '2', 'web-a': '1', 'web-b': '1' },
  ],
])('--resolve keeps the changes of both sides when %s', async (_, base, ours, theirs, merged) => {
  const repo = await merging(base, ours, theirs);
  expect(messagesOf(await repo.plan('production'))).toEqual([expect.stringContaining('chartsync promote --resolve')]);
  await repo.resolve({ dryRun: true });
  expect(repo.lockText()).toContain('<<<<<<<');
  await repo.resolve();
  expect(repo.versions()).toEqual(merged);
  expect(await repo.resolve()).toEqual([expect.stringMatching(/^Nothing to resolve/)]);
});

test('--resolve writes nothing where it would have to guess', async () => {
  const repo = await merging({ web: '1' }, { web: '2' }, { web: '3' });
  const before = repo.lockText();
  const contested = /both sides changed web in production.*2 \(1111111\) or 3 \(1111111\)/;
  await expect(repo.resolve()).rejects.toThrow(contested);
  await expect(repo.resolve({ to: 'production' })).rejects.toThrow('takes no names');
  await repo.git('add', 'chartsync.lock');
  await expect(repo.resolve()).rejects.toThrow('git checkout --merge chartsync.lock');
  expect(repo.lockText()).toBe(before);

  await repo.git('checkout', '--merge', 'chartsync.lock');
  await expect(repo.resolve()).rejects.toThrow(contested);
});
