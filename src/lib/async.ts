import pLimit from 'p-limit';
import { MIB } from '../model/bytes.ts';
import type { Runtime } from '../model/runtime.ts';

const AT_ONCE = 8;

/** A chart is in memory several times over while it is packed or compared, so large ones take turns. */
const LARGE_BYTES = 2 * MIB;
const LARGE_AT_ONCE = 2;

/** Maps with bounded parallelism and reports progress. If work throws, the rest is awaited and nothing new starts. */
export async function mapCharts<Item, Result>(
  { log }: Pick<Runtime, 'log'>,
  task: string,
  items: readonly Item[],
  sizeOf: (item: Item) => number | undefined,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const [small, large] = [pLimit(AT_ONCE), pLimit(LARGE_AT_ONCE)];
  const failure = new AbortController();
  let done = 0;
  async function run(item: Item): Promise<Result> {
    failure.signal.throwIfAborted();
    try {
      return await work(item);
    } catch (thrown) {
      failure.abort(thrown);
      throw thrown;
    } finally {
      log.progress(task, ++done, items.length);
    }
  }
  const results = items.map((item) => ((sizeOf(item) ?? 0) > LARGE_BYTES ? large : small)(run, item));
  await Promise.allSettled(results);
  return Promise.all(results);
}

/** Lets `await using` close something when its block ends, however it ends. */
export function closing<T extends { close(): Promise<void> }>(resource: T): T & AsyncDisposable {
  return Object.assign(resource, { [Symbol.asyncDispose]: () => resource.close() });
}
