import { messageOf } from '../../model/problem.ts';
import type { Log } from '../../model/runtime.ts';
import { describeUrl } from './errors.ts';
import type { Send } from './types.ts';

/** One line for each attempt. Headers and bodies are never logged. */
export function withLog(send: Send, log: Log): Send {
  return async (request) => {
    const started = performance.now();
    const report = (result: string | number) =>
      log.debug(
        `${request.method} ${request.logAs ?? describeUrl(request.url)} -> ${result} (${Math.round(performance.now() - started)} ms)`,
      );
    try {
      const response = await send(request);
      report(response.status);
      return response;
    } catch (thrown) {
      report(messageOf(thrown));
      throw thrown;
    }
  };
}
