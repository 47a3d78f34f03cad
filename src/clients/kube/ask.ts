// Requests whose refusal is an answer, not a failure of the run.
import pLimit from 'p-limit';
import { type Data, listAt, parseObject, textAt } from '../../lib/data.ts';
import type { Answer, Refusal } from '../../model/cluster.ts';
import { NetworkError } from '../http/errors.ts';
import type { HttpRequest, HttpResponse } from '../http/types.ts';
import type { Session } from './session.ts';

/** However many apps there are, the API server never has more of these requests to work on. */
const AT_ONCE = 8;

export interface Question {
  method?: HttpRequest['method'];
  query?: Record<string, string>;
  accept?: string;
  body?: object;
  contentType?: string;
}

export type Ask = (path: string, question?: Question) => Promise<Answer<Data>>;

const OWN_RIGHTS = /User ".*" cannot \w+ (resource|path) |is attempting to grant RBAC permissions/;
const NO_VERDICT = /does not support dry run|failed calling webhook|status unknown for quota|not yet ready to handle/;

function kindOf(status: number, reason: string, message: string): Refusal['kind'] {
  if (NO_VERDICT.test(message)) return 'unanswered';
  if (reason === 'NotFound') return 'not-found';
  if (reason === 'AlreadyExists') return 'exists';
  if (status === 403 && OWN_RIGHTS.test(message)) return 'denied';
  if ([400, 403, 405, 413, 422].includes(status) || /admission webhook .* denied/.test(message)) return 'rejected';
  // A patch that does not fit its object comes back as a 500 with no reason, and so does trouble with etcd.
  return status === 500 && !reason && !/etcd|rpc error|context|time/.test(message) ? 'rejected' : 'unanswered';
}

function answerOf({ status, headers, body }: HttpResponse): Answer<Data> {
  const value = parseObject(body.toString());
  if (status < 300 && value) {
    const warnings = [...(headers.warning ?? '').matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g)];
    return { value, warnings: warnings.map(([, text = '']) => text.replace(/\\(.)/g, '$1')) };
  }
  if (textAt(value, 'kind') !== 'Status') {
    const kind = status === 404 ? 'not-found' : 'unanswered';
    return { refusal: { kind, message: `the cluster answered with status ${status}`, causes: [] } };
  }
  const message = textAt(value, 'message');
  const causes = listAt(value, 'details', 'causes')
    .map((cause) => ({ field: textAt(cause, 'field'), message: textAt(cause, 'message') }))
    .filter(({ field }) => field);
  return { refusal: { kind: kindOf(status, textAt(value, 'reason'), message), message, causes } };
}

/** The connection waits after a 429, and keeps its place in the limit meanwhile. */
export function asker(session: Session): Ask {
  const limit = pLimit(AT_ONCE);
  const stillAnswers = () =>
    session.send({ method: 'GET', url: new URL(`${session.server}/version`), headers: {} }).then(Boolean, () => false);
  return (path, { method = 'GET', query, accept = 'application/json', body, contentType = 'application/json' } = {}) =>
    limit(async () => {
      const url = new URL(session.server + path);
      url.search = new URLSearchParams(query).toString();
      const headers = { accept, ...(body && { 'content-type': contentType }) };
      try {
        // These are reads, reviews and dry runs, so sending one twice is harmless.
        return answerOf(
          await session.send({ method, url, headers, body: body && JSON.stringify(body), repeatable: true }),
        );
      } catch (thrown) {
        if (!(thrown instanceof NetworkError)) throw thrown;
        // The API server drops the connection when an object crashes its handler. That must not end the whole run.
        if (query?.dryRun && thrown.failure === 'broken' && (await stillAnswers())) {
          return { refusal: { kind: 'unanswered', message: 'it closed the connection at each try', causes: [] } };
        }
        throw new NetworkError(`no answer from the cluster at ${session.server}: ${thrown.message}`, thrown.failure);
      }
    });
}
