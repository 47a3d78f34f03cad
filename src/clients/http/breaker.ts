import { describeResponse, NetworkError } from './errors.ts';
import { isPassing } from './retry.ts';
import type { Send } from './types.ts';

const FAILURES_IN_A_ROW = 3;
const PAUSE_MS = 10_000;

/** Fails at once for a host that keeps failing, so that it does not cost each of a thousand charts the time limit. */
export function withBreaker(send: Send): Send {
  const failing = new Map<string, { count: number; at: number; last: NetworkError }>();

  return async (request) => {
    const { origin, host } = request.url;
    const record = (last: NetworkError) =>
      failing.set(origin, { count: (failing.get(origin)?.count ?? 0) + 1, at: Date.now(), last });
    const known = failing.get(origin);
    // Clean-up, which brings its own signal, is always tried.
    if (known && known.count >= FAILURES_IN_A_ROW && Date.now() - known.at < PAUSE_MS && !request.signal) {
      throw new NetworkError(known.last.message, 'rejected');
    }
    try {
      const response = await send(request);
      if (response.status !== 429) failing.delete(origin);
      else record(new NetworkError(`${host} keeps answering ${describeResponse(response)}; try again later`));
      return response;
    } catch (thrown) {
      if (thrown instanceof NetworkError && isPassing(thrown)) record(thrown);
      throw thrown;
    }
  };
}
