// The client of the Kubernetes API. `call`, `get` and `list` throw when the server refuses. `ask` and `askList` return
// the refusal instead: the checks of a deploy use them, and to those a refused dry run is a result.
import type { V1ResourceAttributes } from '@kubernetes/client-node';
import pLimit from 'p-limit';
import { at, type Data, listAt, mapAt, parseObject, textAt } from '../../lib/data.ts';
import type { Answer, Collection, Refusal } from '../../model/cluster.ts';
import { UserError, withWayOut } from '../../model/problem.ts';
import { describeResponse, NetworkError } from '../http/errors.ts';
import type { HttpRequest, HttpResponse } from '../http/request.ts';
import type { KubeSession } from './session.ts';

const PAGE_SIZE = 500;
const MAX_LISTINGS = 3;
/** Limits the load that `ask` and `askList` put on the API server, however many apps are checked. */
const EVIDENCE_REQUESTS_AT_ONCE = 8;

const METHODS = { get: 'GET', list: 'GET', create: 'POST', update: 'PUT', patch: 'PATCH', delete: 'DELETE' } as const;
type Verb = keyof typeof METHODS;

/** A type of the Kubernetes library as it is in JSON, where a date is a string. */
export type Json<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Json<T[Key]> } : T;

/** An object of a kind that the library has no type for. Its other fields are read through lib/data.ts. */
export interface Resource {
  metadata: { name: string };
}

/** The API server's refusal. */
export class ApiError extends UserError {
  readonly status: number;
  /** The `reason` of Kubernetes' Status. Empty when something else answered, such as a proxy. */
  readonly reason: string;

  constructor(message: string, status: number, reason: string) {
    super(message);
    this.status = status;
    this.reason = reason;
  }
}

export function isRefusal(thrown: unknown, reason: 'NotFound' | 'Conflict' | 'Forbidden' | 'Invalid'): boolean {
  return thrown instanceof ApiError && thrown.reason === reason;
}

interface Call extends Pick<HttpRequest, 'signal' | 'repeatable'> {
  name?: string;
  subresource?: string;
  query?: Record<string, string>;
  body?: object;
}

interface ApiQuestion extends Partial<Pick<HttpRequest, 'method'>> {
  query?: Record<string, string>;
  accept?: string;
  body?: object;
  contentType?: string;
}

export type Ask = (path: string, question?: ApiQuestion) => Promise<Answer<Data>>;

export interface KubeApi {
  /** The server's clock at its last reply, to the second. NaN when it did not say. */
  serverTime(): number;
  call<Kind = Resource>(verb: Verb, collection: Collection, call?: Call): Promise<Json<Kind>>;
  /** Undefined only when Kubernetes itself says that it does not exist. */
  get<Kind = Resource>(collection: Collection, name: string, signal?: AbortSignal): Promise<Json<Kind> | undefined>;
  /** Holds one page at a time, and of earlier pages only what `keep` returned. */
  list<T, Item = Resource>(
    collection: Collection,
    keep: (item: Item) => T,
    query?: Record<string, string>,
  ): Promise<T[]>;
  /** Only for reads, reviews and dry runs, since it may send the request twice. */
  ask: Ask;
  askList(collection: Collection, question?: ApiQuestion): Promise<Answer<Data[]>>;
}

export function apiRoot(apiVersion: string): string {
  return `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
}

export function resourcePath({ apiVersion, plural, namespace }: Collection, name?: string): string {
  const segments = [...(namespace ? ['namespaces', namespace] : []), plural, ...(name ? [name] : [])];
  return `${apiRoot(apiVersion)}/${segments.map(encodeURIComponent).join('/')}`;
}

/** A name or a namespace that a chart renders can hold a hidden value. */
function withoutNames(path: string): string {
  const objects = /^(\/api\/v1|\/apis\/[^/]+\/[^/]+)(\/namespaces\/[^/]+(?=\/))?(\/[^/]+)(\/.+)?$/;
  return path.replace(
    objects,
    (_, root, space, plural, name) => `${root}${space ? '/namespaces/*' : ''}${plural}${name ? '/*' : ''}`,
  );
}

const RBAC_DENIAL = /User ".*" cannot \w+ (resource|path) |is attempting to grant RBAC permissions/;
const INVALID_PATCH =
  /patch|merge|\$retainKeys|\$setElementOrder|unrecognized type|cannot (restore|convert)|quantit|unmarshal/i;
const ADMISSION_UNAVAILABLE = /failed calling webhook|status unknown for quota|not yet ready to handle/;

function refusalKind(status: number, reason: string, message: string): Refusal['kind'] {
  if (/admission webhook .* denied/.test(message)) return 'rejected';
  if (/does not support dry run/.test(message)) return 'no-dry-run';
  if (ADMISSION_UNAVAILABLE.test(message)) return 'unanswered';
  if (reason === 'NotFound') return 'not-found';
  if (reason === 'AlreadyExists') return 'exists';
  if (status === 403 && RBAC_DENIAL.test(message)) return 'denied';
  if ([400, 403, 405, 413, 422].includes(status)) return 'rejected';
  // A patch that does not fit its object comes back as a 500 with no reason, and so does any trouble in the server.
  return status === 500 && !reason && INVALID_PATCH.test(message) ? 'rejected' : 'unanswered';
}

function toAnswer({ status, headers, body }: HttpResponse): Answer<Data> {
  const value = parseObject(body);
  if (status < 300 && value) {
    const warnings = [...(headers.warning ?? '').matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g)];
    return { value, warnings: warnings.map(([, text = '']) => text.replace(/\\(.)/g, '$1')) };
  }
  if (textAt(value, 'kind') !== 'Status') {
    return refused(status === 404 ? 'not-found' : 'unanswered', `the cluster answered with status ${status}`);
  }
  const message = textAt(value, 'message');
  const causes = listAt(value, 'details', 'causes')
    .map((cause) => ({ field: textAt(cause, 'field'), message: textAt(cause, 'message') }))
    .filter(({ field }) => field);
  return { refusal: { kind: refusalKind(status, textAt(value, 'reason'), message), message, causes } };
}

const refused = (kind: Refusal['kind'], message: string) => ({ refusal: { kind, message, causes: [] } });

/** Follows the pages of a list. `readPage` gives undefined when the snapshot behind them is gone. */
async function readPages<T>(
  readPage: (paging: Record<string, string>, mayRestart: boolean) => Promise<unknown>,
  keep: (item: unknown) => T,
): Promise<T[]> {
  let [kept, token, listings]: [T[], string, number] = [[], '', 1];
  for (;;) {
    const page = await readPage(
      { limit: String(PAGE_SIZE), ...(token && { continue: token }) },
      listings < MAX_LISTINGS,
    );
    // To go on without the snapshot could miss objects.
    if (page === undefined) [kept, listings] = [[], listings + 1];
    for (const item of listAt(page, 'items')) kept.push(keep(item));
    token = textAt(page, 'metadata', 'continue');
    if (page !== undefined && !token) return kept;
  }
}

function toApiError(
  session: KubeSession,
  verb: Verb,
  collection: Collection,
  name: string | undefined,
  response: HttpResponse,
) {
  const { server, identity } = session;
  const { apiVersion, plural, namespace } = collection;
  const type = [plural, ...apiVersion.split('/').slice(0, -1)].join('.');
  const scope = namespace ? `in the namespace ${namespace}` : 'in all namespaces';
  const action = [verb, type, name && `"${name}"`, scope].filter(Boolean).join(' ');
  const status = parseObject(response.body);
  const reason = textAt(status, 'kind') === 'Status' ? textAt(status, 'reason') : '';
  const said = reason ? textAt(status, 'message') : '';

  let message = `the cluster at ${server} could not ${action}: ${describeResponse(response)}`;
  if (response.status === 401) {
    message = withWayOut(
      `the cluster at ${server} rejected the credentials of ${identity}`,
      'renew them, or check --context',
    );
  } else if (response.status === 403 && / cannot \w+ resource /.test(said)) {
    // The server knows which right it missed: an update that would create, or an impersonation.
    const [, user, needed, what] = /User "(.*)" cannot (\w+) resource "([^"]*)"/.exec(said) ?? [];
    const right = what === plural && needed ? action.replace(verb, needed) : `${needed} ${what}`;
    const check = plural === 'appcharts' && verb === 'list' ? ', or check --namespace' : '';
    message = withWayOut(
      `${user} may not ${right} at ${server}`,
      `an administrator grants each identity its rights with chartsync setup${check}`,
    );
  } else if (response.status === 404 && verb === 'list') {
    message = withWayOut(
      `the cluster at ${server} has no ${type}`,
      'install Epinio and its CRDs there, or check --context',
    );
  }
  return new ApiError(message, response.status, reason);
}

export function kubeApi(session: KubeSession): KubeApi {
  const { server } = session;
  let serverTime = Number.NaN;

  const limit = pLimit(EVIDENCE_REQUESTS_AT_ONCE);

  async function send(path: string, question: ApiQuestion, more: Partial<HttpRequest>): Promise<HttpResponse> {
    const { method = 'GET', query, accept = 'application/json', body, contentType = 'application/json' } = question;
    const url = new URL(server + path);
    url.search = new URLSearchParams(query).toString();
    const headers = { accept, ...(body && { 'content-type': contentType }) };
    const response = await session
      .send({ method, url, headers, body: body && JSON.stringify(body), ...more })
      .catch((thrown) => {
        if (!(thrown instanceof NetworkError)) throw thrown;
        throw new NetworkError(`no answer from the cluster at ${server}: ${thrown.message}`, thrown.failure);
      });
    serverTime = Date.parse(response.headers.date ?? '');
    return response;
  }

  async function call<Kind>(
    verb: Verb,
    collection: Collection,
    { name, subresource, query, body, ...rest }: Call = {},
  ) {
    const path = resourcePath(collection, name) + (subresource ? `/${subresource}` : '');
    // The only patch that chartsync stores is a server-side apply.
    const contentType = verb === 'patch' ? 'application/apply-patch+yaml' : undefined;
    const response = await send(path, { method: METHODS[verb], query, body, contentType }, rest);
    if (response.status >= 300) throw toApiError(session, verb, collection, name, response);
    const resource = parseObject(response.body);
    // A login page or an empty reply must not read as a cluster that holds nothing.
    if (resource && textAt(resource, 'kind') && (verb !== 'list' || 'items' in resource)) {
      return { metadata: { name: '' }, ...resource } as Json<Kind>;
    }
    throw new UserError(`${server} did not answer as a Kubernetes API server does`, "check the kubeconfig's server");
  }

  /** The connection waits after a 429, and keeps its place in the limit meanwhile. */
  const sendQuestion = (path: string, question: ApiQuestion) =>
    limit(() => send(path, question, { repeatable: true, logAs: server + withoutNames(path) }));

  async function ask(path: string, question: ApiQuestion = {}): Promise<Answer<Data>> {
    try {
      return toAnswer(await sendQuestion(path, question));
    } catch (thrown) {
      // The API server drops the connection when an object crashes its handler. That must not end the whole run.
      const isDropped = question.query?.dryRun && thrown instanceof NetworkError && thrown.failure === 'broken';
      if (!isDropped || !(await send('/version', {}, {}).catch(() => false))) throw thrown;
      return refused('unanswered', 'it closed the connection at each try');
    }
  }

  async function askList(collection: Collection, question: ApiQuestion = {}): Promise<Answer<Data[]>> {
    let refusal: Refusal | undefined;
    const value = await readPages(async (paging, mayRestart) => {
      const response = await sendQuestion(resourcePath(collection), {
        ...question,
        query: { ...question.query, ...paging },
      });
      if (response.status === 410 && mayRestart) return undefined;
      const page = toAnswer(response);
      refusal =
        page.value && !('items' in page.value) ? refused('unanswered', 'its reply is no list').refusal : page.refusal;
      return page.value ?? {};
    }, mapAt);
    return refusal ? { refusal } : { value, warnings: [] };
  }

  return {
    serverTime: () => serverTime,
    call,
    get: <Kind>(collection: Collection, name: string, signal?: AbortSignal) =>
      call<Kind>('get', collection, { name, signal }).catch((thrown) =>
        isRefusal(thrown, 'NotFound') ? undefined : Promise.reject(thrown),
      ),
    list: <T, Item>(collection: Collection, keep: (item: Item) => T, query = {}) =>
      readPages(
        (paging, mayRestart) =>
          call('list', collection, { query: { ...query, ...paging } }).catch((thrown) =>
            thrown instanceof ApiError && thrown.status === 410 && mayRestart ? undefined : Promise.reject(thrown),
          ),
        (item) => keep(item as Item),
      ),
    ask,
    askList,
  };
}

/** Whether the caller has a right, or `other` does. */
export async function isAllowed(
  api: KubeApi,
  right: V1ResourceAttributes,
  other?: { user: string; groups: string[] },
): Promise<boolean> {
  const plural = other ? 'subjectaccessreviews' : 'selfsubjectaccessreviews';
  const request = { body: { spec: { resourceAttributes: right, ...other } }, repeatable: true };
  const review = await api.call('create', { apiVersion: 'authorization.k8s.io/v1', plural }, request);
  return at(review, 'status', 'allowed') === true;
}

/** The value, or why it is not known. */
type OptionalRead<T> = { value: T; failure?: never } | { value?: never; failure: string };

/** For reads that a run can do without. */
export async function attempt<T>(work: Promise<T>): Promise<OptionalRead<T>> {
  try {
    return { value: await work };
  } catch (thrown) {
    if (thrown instanceof UserError) return { failure: thrown.message };
    throw thrown;
  }
}

/** Gives undefined when the right to read is missing, which is the same in every run. Any other failure is thrown. */
export function unlessForbidden<T>(read: Promise<T>): Promise<T | undefined> {
  return read.catch((thrown) =>
    thrown instanceof ApiError && thrown.status === 403 ? undefined : Promise.reject(thrown),
  );
}
