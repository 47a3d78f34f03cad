import type * as z from 'zod/mini';
import { openConnection } from '../../clients/http/connection.ts';
import { isLoopback } from '../../clients/http/hosts.ts';
import { readCaFile } from '../../clients/http/trust.ts';
import type { HttpRequest, HttpResponse } from '../../clients/http/types.ts';
import { isMap, parseJson } from '../../lib/data.ts';
import { type App, appId } from '../../model/appchart.ts';
import { UserError } from '../../model/problem.ts';
import type { Runtime } from '../../model/runtime.ts';
import type { Setting } from '../../model/setting.ts';
import type { Options } from '../../options/table.ts';
import { findCredentials, readEpinioUrl } from './credentials.ts';
import { type FirstReply, sendDeploy } from './deploys.ts';
import { CHECK_THE_URL, type EpinioOperation, EpinioRefusal, errorTitle, refusal } from './refusal.ts';
import {
  type AppReply,
  type AppState,
  appReply,
  appStateReply,
  appsReply,
  chartReply,
  chartsReply,
  infoReply,
  type User,
  userReply,
} from './replies.ts';
import { readShownChart, type ShownChart } from './shown-chart.ts';
import type { Upload } from './upload.ts';

/** To `update`, an empty or missing text means "keep". Maps are replaced whole. */
export interface ChartFields {
  description: string;
  short_description?: string;
  helm_chart?: string;
  helm_repo?: string;
  values?: Record<string, string>;
  settings?: Record<string, Setting>;
}

/** One method for each route. A write is sent once; any status but a success is a `EpinioRefusal`. */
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
  list(): Promise<ShownChart[]>;
  show(name: string): Promise<ShownChart | undefined>;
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

/** The 404 of an ingress that has lost its backend says nothing about what was asked for. */
function unlessAbsent(thrown: unknown): undefined {
  if (thrown instanceof EpinioRefusal && thrown.response.status === 404 && errorTitle(thrown.response))
    return undefined;
  throw thrown;
}

export async function openEpinioApi(runtime: Runtime, options: Options): Promise<EpinioApi> {
  const url = readEpinioUrl(options.epinioUrl ?? '');
  const credentials = await findCredentials(runtime, options, url);
  const ca = [...credentials.ca, ...(await readCaFile(runtime, options.epinioCa, '--epinio-ca'))];
  const connection = openConnection(runtime, { timeoutMs: options.requestTimeout, ca });
  const { protocol, host } = new URL(url);
  if (protocol === 'http:' && !isLoopback(host)) runtime.log.warn(`${url} has no TLS: credentials travel in the clear`);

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
    throw refusal(attempt, operation, response, credentials, runtime.secrets);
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

  const pathOf = (name: string) => `/appcharts/${encodeURIComponent(name)}`;

  const appPath = ({ namespace, name }: App) =>
    `/namespaces/${encodeURIComponent(namespace)}/applications/${encodeURIComponent(name)}`;

  let version: string | undefined;
  let user: User | undefined;

  return {
    url,
    async version() {
      version ??= (await read("read Epinio's version", '/info', infoReply)).version;
      return version;
    },
    async user() {
      user ??= await read("read the user's roles", '/me', userReply);
      return user;
    },
    async apps() {
      const apps = await read('list the apps', '/applications', appsReply);
      return apps.map(({ meta, configuration: { appchart, settings, routes } }) => ({
        ...meta,
        chart: appchart ?? '',
        settings: settings ?? {},
        routes,
      }));
    },
    list: async () => (await read('list the AppCharts', '/appcharts', chartsReply)).map(readShownChart),
    show: (name) => read(`read ${name}`, pathOf(name), chartReply).then(readShownChart, unlessAbsent),
    showApp: (app) => read(`read the app ${appId(app)}`, appPath(app), appReply).catch(unlessAbsent),
    lastOperation: async (app) =>
      (await read(`follow the deploy of ${appId(app)}`, `${appPath(app)}/state`, appStateReply)).operation,
    updateApp: (app, change) =>
      sendDeploy(runtime, { timeoutMs: options.deployTimeout, ca }, requestTo(appPath(app), json('PATCH', change))),
    create: (name, fields) => write('create', name, '/appcharts', json('POST', { name, ...fields })),
    push: (name, { contentType, body }) =>
      write('push', name, '/appcharts/push', { method: 'POST', headers: { 'content-type': contentType }, body }),
    update: (name, fields) => write('update', name, pathOf(name), json('PATCH', fields)),
    delete: (name) => write('delete', name, pathOf(name), { method: 'DELETE' }),
    close: () => connection.close(),
  };
}
