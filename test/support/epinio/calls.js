import { basic, request } from '../http.js';
import { passwordOf } from './accounts.js';
import { revisionsOf } from './releases.js';

export const IMAGE = 'images.example.com/shop:1';

export const appPath = ({ namespace, name }) => `/namespaces/${namespace}/applications/${name}`;

/** What a developer does with an Epinio. An `app` is anything with `namespace` and `name`. */
export function epinioCalls({ url, ca }, cluster) {
  /** Gives `{ status, body }`, and `error` with the first title of a refusal. `user: null` sends no login. */
  async function call(method, path, body, { user = 'admin', headers } = {}) {
    const login = user && { authorization: basic(user, passwordOf(user)) };
    const { status, text } = await request(`${url}/api/v1${path}`, {
      method,
      ca,
      body: typeof body === 'object' ? JSON.stringify(body) : body,
      headers: { 'content-type': 'application/json', ...login, ...headers },
    });
    // The real server calls its answer to bad JSON plain text.
    const json = JSON.parse(text);
    return { status, body: json, error: json?.errors?.[0].title };
  }

  async function done(pending) {
    const { status, body, error } = await pending;
    if (status >= 300) throw new Error(`Epinio answered ${status}: ${error}`);
    return body;
  }

  function createApp({ namespace, name, chart, user, image: _, ...rest }) {
    const configuration = { appchart: chart, instances: 1, routes: [], ...rest };
    return done(call('POST', `/namespaces/${namespace}/applications`, { name, configuration }, { user }));
  }

  function deployApp({ namespace, name, image = IMAGE, user }) {
    const body = { app: { name, namespace }, image, origin: { Kind: 3, container: image } };
    return call('POST', `${appPath({ namespace, name })}/deploy`, body, { user });
  }

  return {
    call,
    /** Epinio's own route for this waits for a controller that copies Secrets. */
    async createNamespace(name) {
      await cluster.createNamespace(name, { 'app.kubernetes.io/component': 'epinio-namespace' });
      await cluster.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: name, name } });
    },
    /** With `service`, it is one of the configurations that a service of that name brings. */
    createConfiguration({ namespace, name, service, data = { key: 'value' } }) {
      const labels = {
        'epinio.io/configuration': 'true',
        'epinio.io/configuration-type': service ? 'service' : 'custom',
        'epinio.io/configuration-origin': service,
      };
      return cluster.apply({
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { namespace, name, labels },
        stringData: data,
      });
    },
    /** Also takes `chart`, `user`, `instances`, `routes`, `settings`, `environment` and `configurations`. Throws if refused. */
    createApp,
    /** Also takes `image` and `user`. Gives what `call` gives, once Helm has ended. */
    deployApp,
    /** Creates and deploys, as `epinio push` does with an image. Throws if refused, and gives the app. */
    async pushApp(app) {
      await createApp(app);
      await done(deployApp(app));
      return app;
    },
    restartApp: (app, options) => call('POST', `${appPath(app)}/restart`, undefined, options),
    updateApp: (app, change, options) => call('PATCH', appPath(app), change, options),
    showApp: (app) => done(call('GET', appPath(app))),
    revisions: (app) => revisionsOf(cluster, app),
    /** The latest revision, or undefined. */
    release: async (app) => (await revisionsOf(cluster, app)).at(-1),
  };
}
