/** Whether this is `npm run test:long`. */
export const IS_LONG = process.env.MODE === 'long';

/** Whether every case that was written by hand runs, as in CI. A plain `npm test` takes a share of the slow tables. */
export const RUNS_ALL_WRITTEN = process.env.MODE !== 'test' || process.env.TEST_CASES === 'all';

/** The seed of whatever is generated or chosen at random. */
export const SEED = Number(process.env.TEST_SEED ?? 20_240_607);

/** For generated cases: `sample` in `npm test`, and `bulk` in `npm run test:long`. */
export const sized = (sample, bulk) => (IS_LONG ? bulk : sample);

/** Every fourth row of a slow table, from where the seed says, and at least one. Another `turn` gets other rows. */
export function shareOf(rows, turn = 0) {
  const step = Math.min(4, rows.length);
  return rows.filter((_, index) => RUNS_ALL_WRITTEN || (index + turn + SEED) % step === 0);
}

/** The Helms for a suite that expects the same of both. A plain `npm test` takes only `sample`. */
export const helms = (sample) => (RUNS_ALL_WRITTEN ? ['helm3', 'helm4'] : [sample]);
