// The client of Epinio's API.

import { randomUUID } from 'node:crypto';
import { STATUS_CODES } from 'node:http';
import type * as z from 'zod/mini';
import { openConnection, withLog } from '../../clients/http/connection.ts';
import { NetworkError } from '../../clients/http/errors.ts';
import type { ConnectionOptions, HttpRequest, HttpResponse } from '../../clients/http/request.ts';
import { openTransport } from '../../clients/http/transport.ts';
import { readCaFile } from '../../clients/http/trust.ts';
import { isMap, parseJson, textAt } from '../../lib/data.ts';
import { once } from '../../lib/memo.ts';
import { type App, appId } from '../../model/appchart.ts';
import { MAX_ARCHIVE_BYTES } from '../../model/chart.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Setting } from '../../model/setting.ts';
import type { Options } from '../../options/table.ts';
import { findCredentials, readEpinioUrl } from './credentials.ts';
import { CHECK_THE_URL, type EpinioOperation, errorTitle, explainRefusal, isEpinioStatus } from './refusal.ts';
import {
  type ApiAppChart,
  type AppReply,
  type AppState,
  appReply,
  appStateReply,
  appsReply,
  chartReply,
  chartsReply,
  infoReply,
  readApiAppChart,
  type User,
  userReply,
} from './replies.ts';

interface Upload {
  contentType: string;
  body: Buffer;
}

/** The multipart form of a push. `FormData` would turn each line break of a description into CRLF. */
export function chartUpload(fields: Record<string, string>, archive: Buffer): Upload {
  const boundary = randomUUID();
  const part = (name: string) => `--${boundary}\r\nContent-Disposition: form-data; name="${name}"`;
  const texts = Object.entries(fields).map(([name, value]) => `${part(name)}\r\n\r\n${value}\r\n`);
  const head = Buffer.from(
    `${texts.join('')}${part('file')}; filename="chart.tgz"\r\nContent-Type: application/gzip\r\n\r\n`,
  );
  const tail = Buffer.from(`\r\n--${boundary}--\r\n`);
  const excess = head.length + archive.length + tail.length - MAX_ARCHIVE_BYTES;
  if (excess > 0) {
    throw new UserError(
      `the chart and its description are ${excess} bytes over the 32 MiB that Epinio takes in a push`,
      'leave files out with .helmignore',
    );
  }
  return { contentType: `multipart/form-data; boundary=${boundary}`, body: Buffer.concat([head, archive, tail]) };
}

export type DeployReply =
  | { end: 'done' }
  /** Epinio has finished with it. `said` may quote the app's environment. A deploy in the background has no `status`. */
  | { end: 'refused'; status?: number; said: string }
  | { end: 'not-sent'; why: string }
  /** Epinio may be at work on it, or may get it yet. */
  | { end: 'unknown'; why: string };

/** A newer Epinio answers at once, and deploys in the background as the operation `id`. */
type FirstReply = DeployReply | { end: 'accepted'; id: string };

function readDeployReply(response: HttpResponse): FirstReply {
  const { status, body, url } = response;
  if (status === 200 && textAt(parseJson(body), 'status') === 'ok') return { end: 'done' };
  const id = status === 202 && textAt(parseJson(body), 'id');
  if (id) return { end: 'accepted', id };
  const said = errorTitle(response);
  if (said !== undefined) return { end: 'refused', status, said };
  return { end: 'unknown', why: `${url.host} answered ${status} ${STATUS_CODES[status] ?? ''} in Epinio's place` };
}

/**
 * Sends the request that makes Epinio deploy an app. A second one during the deploy would uninstall the app, so there
 * is no retry and no redirect. It uses a new connection, since an idle one may just be closing.
 */
async function sendDeploy(runtime: Runtime, options: ConnectionOptions, request: HttpRequest): Promise<FirstReply> {
  const transport = openTransport(runtime, options);
  try {
    return readDeployReply(await withLog(transport.send, runtime.log)(request));
  } catch (thrown) {
    if (!(thrown instanceof NetworkError)) throw thrown;
    return { end: thrown.failure === 'unreachable' ? 'not-sent' : 'unknown', why: thrown.message };
  } finally {
    await transport.close();
  }
}

/** To `update`, an empty or missing text means "keep". Maps are replaced whole. */
export interface ChartFields {
  description: string;
  short_description?: string;
  helm_chart?: string;
  helm_repo?: string;
  values?: Record<string, string>;
  settings?: Record<string, Setting>;
}

/** One method for each route. A write is sent once; any status but a success is an `EpinioRefusal`. */
export interface EpinioApi {
  url: string;
  /** This and `user` are asked for once. */
  version(): Promise<string>;
  user(): Promise<User>;
  apps(): Promise<App[]>;
  showApp(app: App): Promise<AppReply | undefined>;
  /** Deploys the app, unless `restart` is false. Waits for up to `--deploy-timeout`, and does not throw. */
  updateApp(app: App, change: { appchart: string; restart?: false }): Promise<FirstReply>;
  /** The app's latest deploy in the background, if Epinio still has a record of it. */
  lastOperation(app: App): Promise<AppState['operation']>;
  list(): Promise<ApiAppChart[]>;
  show(name: string): Promise<ApiAppChart | undefined>;
  create(name: string, fields: ChartFields): Promise<void>;
  push(name: string, upload: Upload): Promise<void>;
  update(name: string, fields: ChartFields): Promise<void>;
  delete(name: string): Promise<void>;
  close(): Promise<void>;
}

type EpinioRequest = Pick<HttpRequest, 'method' | 'headers' | 'body'>;

function json(method: HttpRequest['method'], value: object): EpinioRequest {
  return { method, headers: { 'content-type': 'application/json' }, body: JSON.stringify(value) };
}

/** Does not quote the body, which may hold apps' environments. */
function notEpinio(attempt: string, { url }: HttpResponse): UserError {
  return new UserError(`could not ${attempt}: the answer of ${url.host} is not that of Epinio's API`, CHECK_THE_URL);
}

export function unlessAbsent(thrown: unknown): undefined {
  if (!isEpinioStatus(thrown, 404)) throw thrown;
  return undefined;
}

export async function openEpinioApi(runtime: Runtime, options: Options): Promise<EpinioApi> {
  const url = readEpinioUrl(options.epinioUrl ?? '');
  const credentials = await findCredentials(runtime, options, url);
  const ca = [...credentials.ca, ...(await readCaFile(runtime, options.epinioCa, '--epinio-ca'))];
  const connection = openConnection(runtime, { timeoutMs: options.requestTimeout, ca });

  function requestTo(path: string, request: EpinioRequest): HttpRequest {
    const headers = { accept: 'application/json', authorization: credentials.authorization, ...request.headers };
    return { ...request, url: new URL(`${url}/api/v1${path}`), headers };
  }

  async function send(
    attempt: string,
    operation: EpinioOperation,
    path: string,
    request: EpinioRequest,
  ): Promise<HttpResponse> {
    const response = await connection.send(requestTo(path, request));
    if (response.status < 300) return response;
    throw explainRefusal(attempt, operation, response, credentials, runtime.secrets);
  }

  async function read<Reply>(attempt: string, path: string, schema: z.ZodMiniType<Reply>): Promise<Reply> {
    const response = await send(
      attempt,
      path === '/applications' ? 'apps' : path.startsWith('/namespaces/') ? 'app' : 'read',
      path,
      { method: 'GET' },
    );
    const value = parseJson(response.body);
    const reply = schema.safeParse(value);
    if (value === undefined || !reply.success) throw notEpinio(attempt, response);
    return reply.data;
  }

  async function write(operation: EpinioOperation, name: string, path: string, request: EpinioRequest): Promise<void> {
    const attempt = `${operation} ${name}`;
    const response = await send(attempt, operation, path, request);
    // The login page of a gateway can come with a 200.
    if (!isMap(parseJson(response.body))) throw notEpinio(attempt, response);
  }

  const appChartPath = (name: string) => `/appcharts/${encodeURIComponent(name)}`;

  const appPath = ({ namespace, name }: App) =>
    `/namespaces/${encodeURIComponent(namespace)}/applications/${encodeURIComponent(name)}`;

  return {
    url,
    version: once(async () => (await read("read Epinio's version", '/info', infoReply)).version),
    user: once(() => read("read the user's roles", '/me', userReply)),
    async apps() {
      const apps = await read('list the apps', '/applications', appsReply);
      return apps.map(({ meta, configuration: { appchart, settings, routes } }) => ({
        ...meta,
        chart: appchart ?? '',
        settings: settings ?? {},
        routes,
      }));
    },
    list: async () => (await read('list the AppCharts', '/appcharts', chartsReply)).map(readApiAppChart),
    show: (name) => read(`read ${name}`, appChartPath(name), chartReply).then(readApiAppChart, unlessAbsent),
    showApp: (app) => read(`read the app ${appId(app)}`, appPath(app), appReply).catch(unlessAbsent),
    lastOperation: async (app) =>
      (await read(`follow the deploy of ${appId(app)}`, `${appPath(app)}/state`, appStateReply)).operation,
    updateApp: (app, change) =>
      sendDeploy(runtime, { timeoutMs: options.deployTimeout, ca }, requestTo(appPath(app), json('PATCH', change))),
    create: (name, fields) => write('create', name, '/appcharts', json('POST', { name, ...fields })),
    push: (name, { contentType, body }) =>
      write('push', name, '/appcharts/push', { method: 'POST', headers: { 'content-type': contentType }, body }),
    update: (name, fields) => write('update', name, appChartPath(name), json('PATCH', fields)),
    delete: (name) => write('delete', name, appChartPath(name), { method: 'DELETE' }),
    close: () => connection.close(),
  };
}
