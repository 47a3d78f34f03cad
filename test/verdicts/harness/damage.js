// A deploy can succeed and still harm the app. Such a change is neither breaking nor safe.

const selects = (selector, pod) =>
  Object.entries(selector).every(([key, value]) => pod.metadata.labels?.[key] === value);

function leadsToPod({ name, port }, services, pods) {
  const { selector, ports = [] } = services.find(({ metadata }) => metadata.name === name)?.spec ?? {};
  const { targetPort, protocol } =
    ports.find((each) => (port.name ? each.name === port.name : each.port === port.number)) ?? {};
  const listens = ({ spec }) =>
    typeof targetPort === 'number' ||
    spec.containers.some((each) => each.ports?.some((open) => open.name === targetPort));
  return Boolean(selector && protocol === 'TCP' && pods.some((pod) => selects(selector, pod) && listens(pod)));
}

/** What works for a scene's apps, as a set of sentences. One that holds before a deploy and not after it is damage. */
export async function whatWorks(cluster, allPods, { id: namespace, apps }) {
  const list = async (group, plural) => (await cluster.api('GET', `${group}/namespaces/${namespace}/${plural}`)).items;
  const [services, claims, ingresses, httpRoutes] = await Promise.all([
    list('/api/v1', 'services'),
    list('/api/v1', 'persistentvolumeclaims'),
    list('/apis/networking.k8s.io/v1', 'ingresses'),
    list('/apis/gateway.networking.k8s.io/v1', 'httproutes'),
  ]);
  const pods = allPods.filter(({ metadata, status }) => !metadata.deletionTimestamp && status.phase === 'Running');
  const rules = ingresses.flatMap(({ spec }) => spec.rules ?? []);
  const works = claims
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map(({ metadata }) => `claim ${metadata.name} exists`);
  // Helm deletes a controller with its Pods at once, without waiting for the one that replaces it.
  const runsApp = ({ metadata, spec }) =>
    metadata.labels?.['epinio.io/app-container'] ||
    spec.containers.some((container) => apps.some(({ image }) => image === container.image));
  const owners = pods.filter(runsApp).flatMap(({ metadata }) => metadata.ownerReferences ?? []);
  works.push(
    ...owners.map(
      ({ kind, name }) =>
        `${kind === 'ReplicaSet' ? `Deployment ${name.replace(/-\w+$/, '')}` : `${kind} ${name}`} runs the app`,
    ),
  );
  const leadsOn = ({ backend }) => backend.service && leadsToPod(backend.service, services, pods);
  if (rules.every(({ http }) => http?.paths.every(leadsOn) ?? true)) works.push('no Ingress leads nowhere');
  const backends = httpRoutes.flatMap(({ spec }) => spec.rules).flatMap(({ backendRefs = [] }) => backendRefs);
  if (backends.every(({ name, port }) => leadsToPod({ name, port: { number: port } }, services, pods))) {
    works.push('no HTTPRoute leads nowhere');
  }

  for (const { name, image, env, routes } of apps) {
    const identity = { name, 'part-of': namespace, component: 'application' };
    const labels = Object.fromEntries(
      Object.entries(identity).map(([key, value]) => [`app.kubernetes.io/${key}`, value]),
    );
    const { metadata, spec } = pods.find((pod) => selects(labels, pod)) ?? {};
    const container = spec?.containers.find((each) => each.name === metadata.labels['epinio.io/app-container']);
    if (container?.image === image) works.push(`Epinio finds the container of ${name}`);
    const hasVariable = ([key, value]) => container?.env?.some((each) => each.name === key && each.value === value);
    if (Object.entries(env).every(hasVariable)) works.push(`${name} has its environment`);
    const isServed = (route) =>
      httpRoutes.some(({ spec }) => spec.hostnames.includes(route)) ||
      rules.some(({ host, http }) => http?.paths.some(({ path }) => `${host}${path}`.replace(/\/$/, '') === route));
    works.push(...routes.filter(isServed).map((route) => `${route} is served`));
  }
  return new Set(works);
}
