import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { sharedListing } from '../../../src/targets/apps.ts';

beforeEach(() => vi.useFakeTimers({ toFake: ['performance'] }));
afterEach(() => vi.useRealTimers());

/** A listing of `size` apps that takes `ms` on the fake clock. Each answer says which listing it came from. */
function listingOf(size, ms) {
  let number = 0;
  const look = sharedListing(async () => {
    await null;
    vi.advanceTimersByTime(ms);
    return { apps: Array(size), number: ++number };
  });
  return async (wait = 0) => {
    vi.advanceTimersByTime(wait);
    return (await look()).number;
  };
}

test('a small listing is shared only while it is under way', async () => {
  const look = listingOf(500, 1000);
  expect(await Promise.all([look(), look()])).toEqual([1, 1]);
  expect(await look()).toBe(2);
});

test('a large one serves for as long again as it took', async () => {
  const look = listingOf(501, 1000);
  expect([await look(), await look(999), await look(1)]).toEqual([1, 1, 2]);
});

test('and never for more than five seconds', async () => {
  const look = listingOf(501, 60_000);
  expect([await look(), await look(4999), await look(1)]).toEqual([1, 1, 2]);
});

test('a failure is not kept', async () => {
  const look = sharedListing(vi.fn().mockRejectedValueOnce(new Error('down')).mockResolvedValue({ apps: [] }));
  await expect(look()).rejects.toThrow('down');
  expect(await look()).toEqual({ apps: [] });
});
