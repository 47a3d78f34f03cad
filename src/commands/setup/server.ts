// The chart server in the cluster: a stock Node image that runs a small bundle from ConfigMaps.
import { SERVER_NAME } from '../../clients/chart-server.ts';
import { sha256Digest } from '../../clients/oci/manifest.ts';
import { REGISTRY_SECRET } from '../../targets/cluster/epinio-server.ts';
import { binding, type Manifest, manifest, role } from './manifest.ts';

const DEFAULT_IMAGE = 'docker.io/library/node:24-alpine';
/** Holds an image that was chosen, so that the next run keeps it. */
export const IMAGE_ANNOTATION = 'chartsync/image';
/** Tells the Pods of one program and template from those of another. */
export const CHECKSUM_ANNOTATION = 'chartsync/checksum';
export const SERVER_FILES = ['server.js', 'undici.js'];
export const POD_LABELS = { 'app.kubernetes.io/name': SERVER_NAME };

const FOLDER = '/opt/chartsync';
/** The API server connects to the Pods. Cloud firewalls let it reach the kubelet's port, and often no other. */
const PORT = 10250;
/** Flux would take the program's template literals for its own variables. */
const AS_WRITTEN = { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' };

interface ServerSettings {
  namespace: string;
  /** The content of each of `SERVER_FILES`. */
  files: ReadonlyMap<string, string>;
  image?: string;
  /** The Secret with the certificate that Epinio trusts for its registry. */
  certificateSecret?: string;
}

const configMapName = (file: string) => `${SERVER_NAME}-${file.replace('.', '-')}`;

function podSpec({ namespace, files, image = DEFAULT_IMAGE }: ServerSettings) {
  const probe = (path: string) => ({ httpGet: { path, port: 'http' }, timeoutSeconds: 5, periodSeconds: 5 });
  const container = {
    name: 'server',
    image,
    command: ['node', `${FOLDER}/server.js`],
    env: [
      { name: 'CHARTSYNC_NAMESPACE', value: namespace },
      { name: 'CHARTSYNC_LISTEN', value: `:${PORT}` },
    ],
    ports: [{ name: 'http', containerPort: PORT }],
    livenessProbe: { ...probe('/healthz'), failureThreshold: 12 },
    readinessProbe: probe('/readyz'),
    // The Service sends requests for a moment after a Pod has begun to stop.
    lifecycle: { preStop: { exec: { command: ['sleep', '5'] } } },
    resources: { requests: { cpu: '10m', memory: '100Mi' }, limits: { memory: '512Mi' } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    volumeMounts: [{ name: 'program', mountPath: FOLDER, readOnly: true }],
  };
  const sources = [...files.keys()].map((file) => ({ configMap: { name: configMapName(file) } }));
  return {
    serviceAccountName: SERVER_NAME,
    // Kubernetes would add CHARTSYNC_* variables for the Service, among those that hold options.
    enableServiceLinks: false,
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    securityContext: {
      runAsNonRoot: true,
      runAsUser: 1000,
      runAsGroup: 1000,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    topologySpreadConstraints: [
      {
        topologyKey: 'kubernetes.io/hostname',
        whenUnsatisfiable: 'ScheduleAnyway',
        maxSkew: 1,
        labelSelector: { matchLabels: POD_LABELS },
      },
    ],
    containers: [container],
    volumes: [{ name: 'program', projected: { sources } }],
  };
}

export function serverManifests(settings: ServerSettings): Manifest[] {
  const { namespace, files, image, certificateSecret } = settings;
  const object = (apiVersion: string, kind: string, spec?: object) =>
    manifest(apiVersion, kind, SERVER_NAME, namespace, spec && { spec });
  const secrets = [REGISTRY_SECRET, ...(certificateSecret ? [certificateSecret] : [])];
  const rights = role(SERVER_NAME, namespace, [
    { apiGroups: [''], resources: ['secrets'], resourceNames: secrets, verbs: ['get'] },
    { apiGroups: ['apps'], resources: ['deployments'], resourceNames: ['epinio-server'], verbs: ['get'] },
  ]);
  const spec = podSpec(settings);
  // A new program replaces the Pods.
  const checksum = sha256Digest(JSON.stringify([[...files], spec]));
  const annotations = { [CHECKSUM_ANNOTATION]: checksum, ...(image && { [IMAGE_ANNOTATION]: image }) };
  const configMaps = [...files].map(([file, text]) => {
    const { metadata, ...rest } = manifest('v1', 'ConfigMap', configMapName(file), namespace);
    const data = { [file]: text, ...(file === 'server.js' && { 'package.json': '{ "type": "module" }\n' }) };
    return { ...rest, metadata: { ...metadata, annotations: AS_WRITTEN }, data };
  });
  return [
    object('v1', 'ServiceAccount'),
    rights,
    binding(rights, SERVER_NAME, namespace),
    ...configMaps,
    object('apps/v1', 'Deployment', {
      replicas: 2,
      selector: { matchLabels: POD_LABELS },
      template: { metadata: { labels: POD_LABELS, annotations }, spec },
    }),
    object('policy/v1', 'PodDisruptionBudget', { maxUnavailable: 1, selector: { matchLabels: POD_LABELS } }),
    object('v1', 'Service', {
      type: 'ClusterIP',
      selector: POD_LABELS,
      ports: [{ name: 'http', port: 80, targetPort: 'http' }],
    }),
  ];
}
