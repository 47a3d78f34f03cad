// The one request that makes Epinio deploy an app. A second one while it runs would uninstall the app.
import { STATUS_CODES } from 'node:http';
import { NetworkError } from '../../clients/http/errors.ts';
import { withLog } from '../../clients/http/log.ts';
import { openTransport } from '../../clients/http/transport.ts';
import type { ConnectionOptions, HttpRequest, HttpResponse } from '../../clients/http/types.ts';
import { parseJson, textAt } from '../../lib/data.ts';
import type { Runtime } from '../../model/runtime.ts';
import { errorTitle } from './refusal.ts';

export type DeployReply =
  | { end: 'done' }
  /** Epinio has finished with it. `said` may quote the app's environment. A deploy in the background has no `status`. */
  | { end: 'refused'; status?: number; said: string }
  | { end: 'not-sent'; why: string }
  /** Epinio may be at work on it, or may get it yet. */
  | { end: 'unknown'; why: string };

/** A newer Epinio answers at once, and deploys in the background as the operation `id`. */
export type FirstReply = DeployReply | { end: 'accepted'; id: string };

function replyOf(response: HttpResponse): FirstReply {
  const { status, body, url } = response;
  if (status === 200 && textAt(parseJson(body), 'status') === 'ok') return { end: 'done' };
  const id = status === 202 && textAt(parseJson(body), 'id');
  if (id) return { end: 'accepted', id };
  const said = errorTitle(response);
  if (said !== undefined) return { end: 'refused', status, said };
  return { end: 'unknown', why: `${url.host} answered ${status} ${STATUS_CODES[status] ?? ''} in Epinio's place` };
}

/** With no retry and no redirect, and on a new connection, since an idle one may just be closing. */
export async function sendDeploy(
  runtime: Runtime,
  options: ConnectionOptions,
  request: HttpRequest,
): Promise<FirstReply> {
  const transport = openTransport(runtime, { ...options, timeoutFlag: '--deploy-timeout' });
  try {
    return replyOf(await withLog(transport.send, runtime.log)(request));
  } catch (thrown) {
    if (!(thrown instanceof NetworkError)) throw thrown;
    return { end: thrown.failure === 'unreachable' ? 'not-sent' : 'unknown', why: thrown.message };
  } finally {
    await transport.close();
  }
}
