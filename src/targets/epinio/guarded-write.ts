import { setTimeout as sleep } from 'node:timers/promises';
import { NetworkError } from '../../clients/http/errors.ts';
import { isTransient } from '../../clients/http/retry.ts';
import type { Runtime } from '../../model/runtime.ts';
import { changedSincePlan } from '../registry-backed.ts';
import type { EpinioApi } from './api.ts';
import { Refusal } from './refusal.ts';
import type { ShownChart } from './shown-chart.ts';

const MAX_ATTEMPTS = 3;
const RETRY_DELAY_MS = 250;

/** A test of the AppChart as it is now. Undefined is one that does not exist. */
export type Condition = (now: ShownChart | undefined) => boolean;

export interface Write {
  name: string;
  /** Whether it may be sent. */
  expects: Condition;
  send(now: ShownChart | undefined): Promise<void>;
  /** Whether there is no more need to send it. */
  isDone: Condition;
}

/** Whether the failure may pass, and may have come after the write took effect. */
function isUncertain(thrown: unknown): boolean {
  // The connection has already been patient with a 429 and an unreachable host.
  if (thrown instanceof Refusal) return thrown.response.status !== 429 && isTransient(thrown.response);
  return thrown instanceof NetworkError && thrown.failure !== 'unreachable' && isTransient(thrown);
}

/**
 * The API has no preconditions, so a look just before each attempt stands in for them.
 * The same look tells what became of an attempt whose reply was lost.
 */
export async function guardedWrite(api: EpinioApi, { stopping }: Runtime, write: Write): Promise<void> {
  let failure: unknown;
  for (let attempt = 0; ; attempt++) {
    const now = await api.show(write.name).catch((thrown) => Promise.reject(failure ?? thrown));
    if (write.isDone(now)) return;
    if (!write.expects(now)) throw changedSincePlan(`the AppChart ${write.name}`);
    if (attempt === MAX_ATTEMPTS || (failure && stopping.aborted)) throw failure;
    try {
      return await write.send(now);
    } catch (thrown) {
      if (!isUncertain(thrown)) throw thrown;
      failure = thrown;
    }
    await sleep(RETRY_DELAY_MS * 2 ** attempt);
  }
}
