// An app as Epinio's API shows it.
import { withoutEmpty } from './replies.js';

const isReady = (pod) =>
  pod.status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;

function deploymentOf({ pods, instances }) {
  const { labels, annotations } = pods[0].metadata;
  const container = labels['epinio.io/app-container'];
  const replicaOf = (pod) => ({
    name: pod.metadata.name,
    createdAt: pod.metadata.creationTimestamp,
    ready: isReady(pod),
    restarts: pod.status.containerStatuses?.find(({ name }) => name === container)?.restartCount ?? 0,
  });
  const ready = pods.filter(isReady).length;
  return {
    ...withoutEmpty({
      name: container,
      username: annotations?.['epinio.io/created-by'],
      stage_id: labels['epinio.io/stage-id'],
    }),
    active: true,
    desiredreplicas: instances,
    readyreplicas: ready,
    status: `${ready}/${instances}`,
    replicas: Object.fromEntries(pods.map((pod) => [pod.metadata.name, replicaOf(pod)])),
  };
}

/** `running` only means that a Pod exists. */
export function statusOf({ pods, staging }) {
  if (staging === 'active') return 'staging';
  return pods.length > 0 ? 'running' : 'created';
}

/** The part that needs no Pods, and all that the stand-in's list of apps holds. */
export function configurationView({ namespace, name, resource, spec, environment, instances, ...bound }) {
  return {
    meta: { name, namespace, createdAt: resource.metadata.creationTimestamp },
    configuration: {
      instances,
      configurations: bound.configurations,
      environment,
      routes: spec.routes ?? [],
      ...withoutEmpty({ services: bound.services, appchart: spec.chartname, settings: spec.settings }),
    },
    image_url: spec.imageurl ?? '',
    ...withoutEmpty({ stage_id: spec.stageid }),
  };
}

/** `secrets` holds the data of the bound configurations, which Epinio shows in clear. */
export function fullView(app, secrets) {
  const view = configurationView(app);
  view.configuration.environment_grouped = { user: app.environment, service: secrets };
  const deployment = app.pods.length > 0 ? deploymentOf(app) : undefined;
  return { ...view, deployment, status: statusOf(app), stagingstatus: app.staging, statusmessage: '' };
}
