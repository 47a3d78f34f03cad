/** Whether this is `npm run test:long`. */
export const IS_LONG = process.env.MODE === 'long';

/** `sample` in `npm test`, and `bulk` in `npm run test:long`. */
export const sized = (sample, bulk) => (IS_LONG ? bulk : sample);

/** The Helms for a suite that expects the same of both: `sample` in `npm test`, and both in `npm run test:long`. */
export const helms = (sample) => sized([sample], ['helm3', 'helm4']);

/** The seed of whatever is generated at random. */
export const SEED = Number(process.env.TEST_SEED ?? 20_240_607);
