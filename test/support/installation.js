export const EPINIO_API = '/apis/application.epinio.io/v1';
const API_VERSION = 'application.epinio.io/v1';
const CERTIFICATE_SECRET = 'epinio-registry-tls';

function serverDeployment(version, hasCertificate) {
  const labels = { 'app.kubernetes.io/name': 'epinio-server', 'app.kubernetes.io/version': version };
  const container = {
    name: 'epinio-server',
    image: `images.example.com/epinio/epinio-server:${version}`,
    env: hasCertificate ? [{ name: 'REGISTRY_CERTIFICATE_SECRET', value: CERTIFICATE_SECRET }] : [],
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'epinio-server', labels },
    spec: {
      replicas: 0,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [container] } },
    },
  };
}

function registrySecrets({ host, ca }, { username, password }, registryNamespace) {
  const encode = (text) => Buffer.from(text).toString('base64');
  const auths = { [host]: { username, password, auth: encode(`${username}:${password}`) } };
  return [
    {
      apiVersion: 'v1',
      kind: 'Secret',
      type: 'kubernetes.io/dockerconfigjson',
      metadata: { name: 'registry-creds', annotations: { 'epinio.io/registry-namespace': registryNamespace } },
      data: { '.dockerconfigjson': encode(JSON.stringify({ auths })) },
    },
    ca && { apiVersion: 'v1', kind: 'Secret', metadata: { name: CERTIFICATE_SECRET }, data: { 'tls.crt': encode(ca) } },
  ];
}

/**
 * What Epinio's Helm chart leaves in one namespace: `registry-creds`, the registry's CA and the server's Deployment.
 * - `registryVia`: a proxy before the registry, or anything with `{ host, ca? }`, to name in `registry-creds`.
 * - `clusterVia`: a proxy before the API server, to name in the kubeconfig.
 * - `version`: the server's; `null` leaves the Deployment out.
 */
export async function createInstallation(cluster, registry, options) {
  const { namespace, registryNamespace, registryVia = registry, clusterVia = cluster, version = 'v1.14.3' } = options;
  await cluster.createNamespace(namespace);
  const secrets = registrySecrets(registryVia, options.credentials ?? registry, registryNamespace);
  await cluster.apply([...secrets, version && serverDeployment(version, Boolean(registryVia.ca))], { namespace });

  const kubeconfigFor = (user) => cluster.kubeconfig(user, { server: clusterVia.url });
  const kubeconfig = kubeconfigFor('admin');
  const plainHttp = !registryVia.ca;
  const argsFor = (file) => ['--kubeconfig', file, '--namespace', namespace, ...(plainHttp ? ['--plain-http'] : [])];
  const appChartsPath = `${EPINIO_API}/namespaces/${namespace}/appcharts`;
  const repository = (name) => [registryNamespace, `epinio_appchart_${name}`].filter(Boolean).join('/');

  return {
    cluster,
    registry,
    namespace,
    registryNamespace,
    /** `helmRepo` of its pushed charts. */
    helmRepo: `oci://${[registryVia.host, registryNamespace].filter(Boolean).join('/')}`,
    kubeconfig,
    /** What points chartsync at it: as admin on the command line, as another user, and as options. */
    args: argsFor(kubeconfig),
    argsAs: (user) => argsFor(kubeconfigFor(user)),
    options: { kubeconfig, namespace, plainHttp },
    appChartsPath,
    repository,
    tags: (name) => registry.tags(repository(name)),
    appCharts: async () => (await cluster.api('GET', appChartsPath)).items,
    /** The resource, or undefined. */
    async appChart(name) {
      const { items } = await cluster.api('GET', `${appChartsPath}?fieldSelector=metadata.name=${name}`);
      return items[0];
    },
    createAppChart: (name, spec, metadata = {}) =>
      cluster.api('POST', appChartsPath, {
        apiVersion: API_VERSION,
        kind: 'AppChart',
        metadata: { name, ...metadata },
        spec,
      }),
    patchAppChart: (name, patch) => cluster.api('PATCH', `${appChartsPath}/${name}`, patch),
    deleteAppChart: (name) => cluster.api('DELETE', `${appChartsPath}/${name}`),
    /** Creates or changes an App that uses the AppChart `chart`. */
    async createApp({ namespace: appNamespace = 'workspace', name, chart, settings, routes }) {
      await cluster.createNamespace(appNamespace);
      const metadata = { namespace: appNamespace, name };
      const spec = { origin: {}, chartname: chart, settings, routes };
      const [app] = await cluster.apply({ apiVersion: API_VERSION, kind: 'App', metadata, spec });
      return app;
    },
    deleteApp: ({ namespace: appNamespace = 'workspace', name }) =>
      cluster.api('DELETE', `${EPINIO_API}/namespaces/${appNamespace}/apps/${name}`),
  };
}
