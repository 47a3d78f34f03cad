import { setTimeout } from 'node:timers/promises';
import { NetworkError } from './errors.ts';
import type { HttpRequest, HttpResponse, Send, Sleep } from './request.ts';

const MAX_ATTEMPTS = 4;
/** Each of these has already cost the whole time limit. */
const MAX_TIMEOUTS = 2;
const FIRST_DELAY_MS = 200;
/** A server that asks for a longer wait gets no further attempt. */
const MAX_DELAY_MS = 60_000;
const TRANSIENT_STATUSES = [408, 500, 502, 503, 504];

type AttemptResult = HttpResponse | NetworkError;

export interface RetryOptions {
  /** No attempt is repeated once this is aborted. */
  stopping: AbortSignal;
  sleep?: Sleep;
}

const realSleep: Sleep = (ms, signal) => setTimeout(ms, undefined, { signal }).catch(() => {});

/** Whether the same request may well succeed a moment later. */
export function isTransient(outcome: AttemptResult): boolean {
  if (outcome instanceof NetworkError) return ['unreachable', 'broken', 'timeout'].includes(outcome.failure);
  return outcome.status === 429 || TRANSIENT_STATUSES.includes(outcome.status);
}

function isSafeToRepeat({ method, repeatable }: HttpRequest, outcome: AttemptResult): boolean {
  const hadNoEffect = outcome instanceof NetworkError ? outcome.failure === 'unreachable' : outcome.status === 429;
  return hadNoEffect || (repeatable ?? (method === 'GET' || method === 'HEAD'));
}

function delayAfter(outcome: AttemptResult, attempt: number): number {
  const response = outcome instanceof NetworkError ? undefined : outcome;
  const header = response?.headers['retry-after'] ?? '';
  const asked = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  if (!Number.isNaN(asked)) return Math.max(asked, 0);
  // Rate limits are counted in seconds at the least. The jitter keeps parallel requests from returning together.
  const first = response?.status === 429 ? 1000 : FIRST_DELAY_MS;
  return first * 2 ** (attempt - 1) * (0.75 + Math.random() / 4);
}

/** Repeats `work`, with back-off, for as long as `again` says so of its outcome. */
export async function retry(
  work: () => Promise<HttpResponse>,
  again: (outcome: AttemptResult) => boolean,
  { stopping, sleep = realSleep }: RetryOptions,
): Promise<HttpResponse> {
  for (let attempt = 1, timeouts = 0; ; attempt++) {
    const outcome = await work().catch((thrown) => (thrown instanceof NetworkError ? thrown : Promise.reject(thrown)));
    if (outcome instanceof NetworkError && outcome.failure === 'timeout') timeouts++;
    if (again(outcome) && attempt < MAX_ATTEMPTS && timeouts < MAX_TIMEOUTS && !stopping.aborted) {
      const delay = delayAfter(outcome, attempt);
      if (delay <= MAX_DELAY_MS) await sleep(delay, stopping);
      if (delay <= MAX_DELAY_MS && !stopping.aborted) continue;
    }
    if (outcome instanceof NetworkError) throw outcome;
    return outcome;
  }
}

export function withRetry(send: Send, retryOptions: RetryOptions): Send {
  return (request) =>
    retry(
      () => send(request),
      (outcome) => isTransient(outcome) && isSafeToRepeat(request, outcome),
      { ...retryOptions, stopping: request.signal ?? retryOptions.stopping },
    );
}
