// The values that Epinio passes to Helm. It shares no code with src, so that the two check each other.
import { X509Certificate } from 'node:crypto';
import { minimatch } from 'minimatch';
import { dataOf } from './app-store.js';
import { withoutEmpty } from './replies.js';
import { typedSetting } from './settings.js';

/** The configurations of one service are mounted as `SERVICE`, `SERVICE-2` and so on. */
async function configPathsOf(store, { namespace, configurations }) {
  const seen = [];
  const paths = [];
  for (const name of configurations) {
    const origin = (await store.configuration(namespace, name)).metadata.labels['epinio.io/configuration-origin'];
    seen.push(origin);
    const serial = seen.filter((each) => each === origin).length;
    paths.push({ name, path: origin ? `${origin}${serial > 1 ? `-${serial}` : ''}` : name });
  }
  return paths;
}

async function routesOf(store, { namespace, spec }) {
  const secrets = await store.select(`/api/v1/namespaces/${namespace}/secrets`, { 'epinio.io/routing': undefined });
  const certified = secrets.flatMap((secret) => {
    const names = new X509Certificate(dataOf(secret)['tls.crt']).subjectAltName.matchAll(/DNS:([^,]+)/g);
    return [...names].map(([, pattern]) => ({ pattern, secret: secret.metadata.name }));
  });
  return (spec.routes ?? []).map((route) => {
    const [, domain, path = '/'] = /^([^/]*)(\/.*)?$/.exec(route);
    const rank = ({ pattern }) => (pattern === domain ? Infinity : pattern.length);
    const [best] = certified.filter(({ pattern }) => minimatch(domain, pattern)).sort((a, b) => rank(b) - rank(a));
    const id = `${domain}${path}`.replace(/\/$/, '').replaceAll('/', '.');
    return { id, domain, path, ...withoutEmpty({ secret: best?.secret }) };
  });
}

function userConfigOf(settings = {}, declared = {}) {
  const typed = Object.entries(settings).map(([name, text]) => {
    if (!Object.hasOwn(declared, name)) throw new Error(`unable to deploy. Setting '${name}' unknown`);
    try {
      return [name, typedSetting(name, text, declared[name])];
    } catch (error) {
      throw new Error(`unable to deploy. ${error.message}`);
    }
  });
  return Object.fromEntries(typed);
}

/** `serverEnv` is the environment of the server's process. */
export async function valuesFor(store, app, appChart, { username, start, serverEnv }) {
  const { name, spec, environment } = app;
  const epinio = {
    appName: name,
    configurations: app.configurations,
    configpaths: await configPathsOf(store, app),
    env: Object.keys(environment)
      .sort()
      .map((variable) => ({ name: variable, value: environment[variable], origin: '' })),
    imageURL: spec.imageurl,
    replicaCount: app.instances,
    routes: await routesOf(store, app),
    stageID: spec.stageid ?? '',
    tlsIssuer: serverEnv.TLS_ISSUER ?? '',
    username,
    ...withoutEmpty({ ingress: serverEnv.INGRESS_CLASS_NAME, gateway: serverEnv.GATEWAY_CLASS_NAME, start }),
  };
  const userConfig = userConfigOf(spec.settings, appChart.spec.settings);
  return { epinio, ...withoutEmpty({ chartConfig: appChart.spec.values, userConfig }) };
}
