import { describeResponse } from '../../clients/http/errors.ts';
import type { HttpResponse } from '../../clients/http/request.ts';
import { parseJson } from '../../lib/data.ts';
import { FIRST_WITH_PUSH, isKnownOlder } from '../../model/epinio-version.ts';
import { UserError, withWayOut } from '../../model/problem.ts';
import type { Secrets } from '../../model/runtime.ts';
import type { Installation, Target } from '../../model/target.ts';
import type { EpinioCredentials } from './credentials.ts';
import { errorReply } from './replies.ts';

/** The first Epinio whose API writes AppCharts, and shows their `values` and `bound_apps`. */
export const FIRST_WITH_WRITES = '1.14.1';

export const CHECK_THE_URL = 'check that --epinio-url is the address that "epinio login" takes';

export type EpinioOperation = 'read' | 'apps' | 'app' | 'create' | 'push' | 'update' | 'delete';

/** The server answered, and not with a success. */
export class EpinioRefusal extends UserError {
  readonly response: HttpResponse;

  constructor(message: string, response: HttpResponse) {
    super(message);
    this.response = response;
  }
}

/** What Epinio says is wrong. Undefined when something else answered, such as an ingress. */
export function errorTitle({ body }: HttpResponse): string | undefined {
  return errorReply.safeParse(parseJson(body)).data?.errors[0]?.title;
}

/** Whether Epinio itself answered with `status`. A 404 or 403 from an ingress says nothing about the request. */
export function isEpinioStatus(thrown: unknown, status: number): boolean {
  return thrown instanceof EpinioRefusal && thrown.response.status === status && Boolean(errorTitle(thrown.response));
}

export function needsRole(action: string): string {
  const example = action === 'chart_write' ? ', such as system_manager' : '';
  return `give the user a global role that has the action ${action}${example}`;
}

/** An older API leaves `spec.values` out, so a spec that is written from it would silently lack them. */
export function assertShowsValues({ name }: Target, { epinioVersion }: Installation): void {
  if (name.kind !== 'epinio' || !isKnownOlder(epinioVersion, FIRST_WITH_WRITES)) return;
  throw new UserError(`the API of Epinio ${epinioVersion} does not show spec.values`, 'use a kubeconfig');
}

export function needsVersion(version: string): string {
  return `this takes Epinio ${version} or later, so upgrade it`;
}

function wayOutOfConflict(operation: EpinioOperation, title: string): string {
  if (!title.includes('already exists')) {
    return 'apps use it, so move them to another AppChart first with chartsync rollout --to, or publish beside it with --in-use versioned';
  }
  return operation === 'push'
    ? 'Epinio does not count the AppChart of that name as pushed, as when its registry has moved. Delete it with "epinio app chart delete", and apply again'
    : 'it was created after planning, so plan again';
}

function findWayOut(operation: EpinioOperation, response: HttpResponse, credentials: EpinioCredentials): string {
  const { status } = response;
  const title = errorTitle(response);
  const reads = operation === 'read' || operation === 'apps' || operation === 'app';
  if (status === 401) return credentials.whenRefused;
  if (status === 413) return "raise the limit on request bodies at Epinio's ingress";
  if (status === 429) return 'try again later';
  if (status >= 500) {
    const withoutDex = reads && status === 500 && credentials.authorization.startsWith('Bearer ');
    return `see the log of epinio-server, and try again${withoutDex ? '. An Epinio without Dex takes no tokens' : ''}`;
  }
  if (!reads && (status === 405 || (status === 404 && title === undefined))) {
    return needsVersion(operation === 'push' ? FIRST_WITH_PUSH : FIRST_WITH_WRITES);
  }
  if (title === undefined) return CHECK_THE_URL;
  if (status === 403 && operation === 'app') {
    return "give the user a role with the action app_update_chart, and add the app's namespace to the user's namespaces";
  }
  if (status === 403) return needsRole(operation === 'apps' ? 'app_read' : reads ? 'chart_read' : 'chart_write');
  if (status === 409) return wayOutOfConflict(operation, title);
  if (status === 404 && !reads) return 'it was deleted after planning, so plan again';
  if (status === 400 && operation === 'push') return 'correct the chart, with the help of "chartsync check"';
  if (status === 400 && operation === 'update') {
    return 'if Epinio counts it as pushed, its location cannot change: delete it with "epinio app chart delete", and apply again';
  }
  return reads ? CHECK_THE_URL : 'correct the spec';
}

/** `attempt` completes "could not …". */
export function explainRefusal(
  attempt: string,
  operation: EpinioOperation,
  response: HttpResponse,
  credentials: EpinioCredentials,
  secrets: Secrets,
): EpinioRefusal {
  const answer = `${response.url.host} answered ${describeResponse(response, secrets)}`;
  return new EpinioRefusal(
    withWayOut(`could not ${attempt}: ${answer}`, findWayOut(operation, response, credentials)),
    response,
  );
}
