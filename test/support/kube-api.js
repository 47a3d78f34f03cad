import { loadAll } from 'js-yaml';
import { keptAlive, request } from './http.js';

/** A small Kubernetes client for one bearer token. */
export function kubeApi({ url, ca, token }) {
  /** Gives `{ status, body }`. A PATCH is a merge patch. */
  async function tryApi(method, path, body, headers = {}) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const options = {
      method,
      ca,
      body: body && JSON.stringify(body),
      headers: { authorization: `Bearer ${token}`, 'content-type': type, ...headers },
    };
    // In a long test, the server may close an idle connection just as it is used again.
    const response = await request(`${url}${path}`, { ...options, agent: keptAlive(url) }).catch((thrown) =>
      thrown.code === 'ECONNRESET' ? request(`${url}${path}`, options) : Promise.reject(thrown),
    );
    return { status: response.status, body: response.json ?? response.text };
  }

  /** Gives the reply's body, and throws on a status that is no success. */
  async function api(method, path, body, headers) {
    const { status, body: reply } = await tryApi(method, path, body, headers);
    if (status < 300) return reply;
    throw Object.assign(new Error(`${method} ${path}: ${status} ${reply.message ?? reply}`), { status });
  }

  const discovered = new Map();

  async function pathOf({ apiVersion, kind, metadata }, namespace) {
    const base = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
    const find = () => discovered.get(base)?.find((resource) => resource.kind === kind && !resource.name.includes('/'));
    if (!find()) discovered.set(base, (await api('GET', base)).resources);
    const resource = find();
    if (!resource) throw new Error(`the cluster has no ${kind} in ${apiVersion}`);
    const scope = resource.namespaced ? `/namespaces/${metadata.namespace ?? namespace}` : '';
    return `${base}${scope}/${resource.name}/${metadata.name}`;
  }

  /** Server-side apply of YAML text, an object or a list of objects. Gives the stored objects. */
  async function apply(yamlOrObjects, { namespace = 'default' } = {}) {
    const objects = typeof yamlOrObjects === 'string' ? loadAll(yamlOrObjects) : [yamlOrObjects].flat();
    const headers = { 'content-type': 'application/apply-patch+yaml' };
    const stored = [];
    for (const object of objects.filter(Boolean)) {
      const path = await pathOf(object, namespace);
      stored.push(await api('PATCH', `${path}?fieldManager=test&force=true`, object, headers));
    }
    return stored;
  }

  return { api, tryApi, apply };
}
