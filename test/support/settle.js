import { expect } from 'vitest';
import { exitStatus } from '../../src/report/summary.ts';

const withoutOutcomes = ({ changes }) => changes.map(({ outcome: _outcome, detail: _detail, ...change }) => change);

/**
 * Plans and applies, and gives the apply's result. On the way it holds the run to what every run promises: the plan
 * writes nothing, the apply does what was planned, and after it nothing is pending and nothing more is written.
 */
export async function settle(site, repo, options) {
  let planned;
  expect(await site.writesOf(async () => (planned = await repo.plan(options)))).toEqual([]);
  const applied = await repo.apply(options);
  expect(applied.problems).toEqual([]);
  expect(applied.changes.filter(({ outcome }) => outcome && outcome !== 'done')).toEqual([]);
  expect(withoutOutcomes(applied)).toEqual(withoutOutcomes(planned));
  const again = await repo.plan(options);
  expect(again.changes.filter(({ action }) => action !== 'unchanged' && action !== 'kept')).toEqual([]);
  expect(exitStatus(again, true)).toBe(0);
  expect(await site.writesOf(() => repo.apply(options))).toEqual([]);
  return applied;
}

/** Applies what is expected to be refused, and gives the result once it has seen exit status 1 and no write. */
export async function refused(site, repo, options) {
  let applied;
  expect(await site.writesOf(async () => (applied = await repo.apply(options)))).toEqual([]);
  expect(exitStatus(applied, false)).toBe(1);
  return applied;
}
