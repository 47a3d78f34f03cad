/** Whether this is `npm run test:long`, which runs the test files that import this module. */
export const IS_LONG = process.env.MODE === 'long';

/** `sample` in `npm test`, and `bulk` in `npm run test:long`. */
export const sized = (sample, bulk) => (IS_LONG ? bulk : sample);

/** The seed of whatever is generated at random. */
export const SEED = Number(process.env.TEST_SEED ?? 20_240_607);
