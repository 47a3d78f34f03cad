import type { V1ResourceAttributes } from '@kubernetes/client-node';
import { at, listAt, parseObject, textAt } from '../../lib/data.ts';
import type { Collection } from '../../model/cluster.ts';
import { UserError } from '../../model/problem.ts';
import { describeResponse, NetworkError } from '../http/errors.ts';
import type { HttpRequest, HttpResponse } from '../http/types.ts';
import { pathOf } from './paths.ts';
import type { Session } from './session.ts';

const PAGE_SIZE = 500;
const MAX_LISTINGS = 3;

const METHODS = { get: 'GET', list: 'GET', create: 'POST', update: 'PUT', patch: 'PATCH', delete: 'DELETE' } as const;
type Verb = keyof typeof METHODS;

/** One of the library's types as it travels: in JSON, a time is a text. */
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
}

function explain(
  session: Session,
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
    message = `the cluster at ${server} rejected the credentials of ${identity}; renew them, or check --context`;
  } else if (response.status === 403 && / cannot \w+ resource /.test(said)) {
    // The server knows which right it missed: an update that would create, or an impersonation.
    const [, user, needed, what] = /User "(.*)" cannot (\w+) resource "([^"]*)"/.exec(said) ?? [];
    const right = what === plural && needed ? action.replace(verb, needed) : `${needed} ${what}`;
    const check = plural === 'appcharts' && verb === 'list' ? ', or check --namespace' : '';
    message = `${user} may not ${right} at ${server}; an administrator grants each identity its rights with chartsync setup${check}`;
  } else if (response.status === 404 && verb === 'list') {
    message = `the cluster at ${server} has no ${type}; install Epinio and its CRDs there, or check --context`;
  }
  return new ApiError(message, response.status, reason);
}

export function kubeApi(session: Session): KubeApi {
  const { server } = session;
  let serverTime = Number.NaN;

  async function call<Kind>(
    verb: Verb,
    collection: Collection,
    { name, subresource, query, body, ...rest }: Call = {},
  ) {
    const url = new URL(server + pathOf(collection, name) + (subresource ? `/${subresource}` : ''));
    url.search = new URLSearchParams(query).toString();
    // The only patch that chartsync stores is a server-side apply.
    const contentType = verb === 'patch' ? 'application/apply-patch+yaml' : 'application/json';
    const response = await session
      .send({
        method: METHODS[verb],
        url,
        headers: { accept: 'application/json', ...(body && { 'content-type': contentType }) },
        body: body && JSON.stringify(body),
        ...rest,
      })
      .catch((thrown) => {
        if (!(thrown instanceof NetworkError)) throw thrown;
        throw new NetworkError(`no answer from the cluster at ${server}: ${thrown.message}`, thrown.failure);
      });
    serverTime = Date.parse(response.headers.date ?? '');
    if (response.status >= 300) throw explain(session, verb, collection, name, response);
    const resource = parseObject(response.body);
    // A login page or an empty reply must not read as a cluster that holds nothing.
    if (resource && textAt(resource, 'kind') && (verb !== 'list' || 'items' in resource)) {
      return { metadata: { name: '' }, ...resource } as Json<Kind>;
    }
    throw new UserError(`${server} did not answer as a Kubernetes API server does; check the kubeconfig's server`);
  }

  async function listOnce<T, Item>(collection: Collection, keep: (item: Item) => T, query = {}): Promise<T[]> {
    const kept: T[] = [];
    let token = '';
    do {
      const paging = { limit: String(PAGE_SIZE), ...(token && { continue: token }) };
      const page = await call('list', collection, { query: { ...query, ...paging } });
      for (const item of listAt(page, 'items')) kept.push(keep(item as Item));
      token = textAt(page, 'metadata', 'continue');
    } while (token);
    return kept;
  }

  return {
    serverTime: () => serverTime,
    call,
    get: <Kind>(collection: Collection, name: string, signal?: AbortSignal) =>
      call<Kind>('get', collection, { name, signal }).catch((thrown) =>
        isRefusal(thrown, 'NotFound') ? undefined : Promise.reject(thrown),
      ),
    async list(collection, keep, query) {
      for (let listing = 1; ; listing++) {
        try {
          return await listOnce(collection, keep, query);
        } catch (thrown) {
          // The snapshot behind the pages is gone, and going on without it could miss objects.
          if (!(thrown instanceof ApiError && thrown.status === 410) || listing === MAX_LISTINGS) throw thrown;
        }
      }
    },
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
export type Attempt<T> = { value: T; failure?: never } | { value?: never; failure: string };

/** For reads that a run can do without. */
export async function attempt<T>(work: Promise<T>): Promise<Attempt<T>> {
  try {
    return { value: await work };
  } catch (thrown) {
    if (thrown instanceof UserError) return { failure: thrown.message };
    throw thrown;
  }
}
