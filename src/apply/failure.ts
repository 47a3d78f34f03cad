import { NetworkError } from '../clients/http/errors.ts';
import { createSecrets } from '../lib/secrets.ts';
import type { AppChartSpec } from '../model/appchart.ts';
import type { Operation } from '../model/operation.ts';
import { isSystemError, messageOf, UserError } from '../model/problem.ts';

/** A value that was cut or wrapped is known by its words. Shorter ones are too common to tell anything. */
const MIN_WORD_LENGTH = 8;

function secretsOf({ values, helmChart, helmRepo }: AppChartSpec): string[] {
  const inUrls = [helmChart, helmRepo].flatMap((url) => [/:\/\/([^/]*)@/.exec(url)?.[1], url.split('?')[1]]);
  return [...Object.values(values), ...inUrls].flatMap((text = '') => [
    text.replace(/\s+/g, ' ').trim(),
    JSON.stringify(text).slice(1, -1),
    ...text.split(/[\s"'\\<>&:]+/).filter((word) => word.length >= MIN_WORD_LENGTH),
  ]);
}

/**
 * A server that refuses an AppChart may quote it. Its values do not join the run's secrets, since `true` or `nginx`
 * would then be hidden in every message.
 */
function withoutValues(message: string, operation: Operation): string {
  const appCharts = operation.kind === 'put' ? [operation.put.appChart, operation.put.live] : [operation.removal.live];
  const secrets = createSecrets();
  for (const secret of appCharts.flatMap((appChart) => (appChart ? secretsOf(appChart.spec) : []))) {
    if (message.includes(secret)) secrets.add(secret);
  }
  return secrets.redact(message);
}

function wentUnanswered(thrown: unknown): boolean {
  if (thrown instanceof NetworkError) return ['broken', 'timeout', 'stopped'].includes(thrown.failure);
  return thrown instanceof Error && wentUnanswered(thrown.cause);
}

/** Never throws: even after a bug of ours, the changes that were done have to be reported. */
export function describeFailure(thrown: unknown, operation: Operation): string {
  const isBug = thrown instanceof Error && !(thrown instanceof UserError) && !isSystemError(thrown);
  const cause = withoutValues(isBug ? `a bug in chartsync: ${thrown.stack}` : messageOf(thrown), operation);
  return wentUnanswered(thrown) ? `${cause}; it may be partly or wholly done, and the next run finishes it` : cause;
}
