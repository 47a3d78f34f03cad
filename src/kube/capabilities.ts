// The cluster that charts are rendered for.
import { satisfies } from '../lib/version-range.ts';
import type { Chart } from '../model/chart.ts';
import type { ClusterFacts } from '../model/cluster.ts';

export interface Capabilities {
  /** Such as `1.34.3` or `v1.33.5-eks-1`. */
  kubeVersion: string;
  /** As the API server says it, such as `34+`. */
  kubeMinor?: string;
  /** Everything that is served, each as `GROUP/VERSION` and as `GROUP/VERSION/KIND`. */
  apiVersions: readonly string[];
}

const USUAL_MINOR = 34;

function kindsByVersion(table: Record<string, string>): ReadonlyMap<string, readonly string[]> {
  return new Map(Object.entries(table).map(([version, kinds]) => [version, kinds.split(' ')]));
}

/** The kinds that a chart may well render, by their stable API versions. */
export const BUILT_IN_KINDS = kindsByVersion({
  v1: 'ConfigMap Endpoints LimitRange Namespace PersistentVolume PersistentVolumeClaim Pod ReplicationController ResourceQuota Secret Service ServiceAccount',
  'apps/v1': 'DaemonSet Deployment ReplicaSet StatefulSet',
  'autoscaling/v1': 'HorizontalPodAutoscaler',
  'autoscaling/v2': 'HorizontalPodAutoscaler',
  'batch/v1': 'CronJob Job',
  'coordination.k8s.io/v1': 'Lease',
  'discovery.k8s.io/v1': 'EndpointSlice',
  'networking.k8s.io/v1': 'Ingress IngressClass NetworkPolicy',
  'policy/v1': 'PodDisruptionBudget',
  'rbac.authorization.k8s.io/v1': 'ClusterRole ClusterRoleBinding Role RoleBinding',
  'scheduling.k8s.io/v1': 'PriorityClass',
  'storage.k8s.io/v1': 'StorageClass',
});

/** What an Epinio installation usually adds. */
const ADDED_KINDS = kindsByVersion({
  'cert-manager.io/v1': 'Certificate ClusterIssuer Issuer',
  'gateway.networking.k8s.io/v1': 'Gateway GatewayClass GRPCRoute HTTPRoute',
  'traefik.io/v1alpha1': 'IngressRoute Middleware',
});

const OTHER_GROUPS =
  'admissionregistration apiextensions apiregistration authentication authorization certificates events node resource';

const API_VERSIONS = [
  ...[...BUILT_IN_KINDS, ...ADDED_KINDS].flatMap(([version, kinds]) => [
    version,
    ...kinds.map((kind) => `${version}/${kind}`),
  ]),
  ...OTHER_GROUPS.split(' ').map((group) => `${group}.k8s.io/v1`),
];

/** The version nearest to the usual one that the charts accept: the real cluster's is not known here. */
function kubeVersionFor(charts: Chart[]): string {
  const ranges = charts.map(({ metadata }) => metadata.kubeVersion).filter((range) => typeof range === 'string');
  const candidates = Array.from({ length: 60 }, (_, minor) => minor)
    .sort((a, b) => Math.abs(a - USUAL_MINOR) - Math.abs(b - USUAL_MINOR))
    .flatMap((minor) => [`1.${minor}.0`, `1.${minor}.99`]);
  return candidates.find((version) => ranges.every((range) => satisfies(version, range))) ?? `1.${USUAL_MINOR}.0`;
}

/** For when there is no cluster to ask. */
export function sampleCapabilities(...charts: Chart[]): Capabilities {
  return { kubeVersion: kubeVersionFor(charts), apiVersions: API_VERSIONS };
}

/** The files under `crds/`, which Helm installs with a new release before it looks for the kinds of other objects. */
export function listCrdFiles({ files }: Chart): Buffer[] {
  return [...files].filter(([path]) => /^(charts\/[^/]+\/)*crds\//.test(path)).map(([, bytes]) => bytes);
}

export function capabilityFlags({ kubeVersion, apiVersions }: Capabilities): string[] {
  return [`--kube-version=${kubeVersion}`, `--api-versions=${apiVersions.join(',')}`];
}

export function clusterCapabilities({ kubeVersion, kubeMinor, kinds, unlisted }: ClusterFacts): Capabilities {
  const served = kinds.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`]);
  return { kubeVersion, kubeMinor, apiVersions: [...new Set([...served, ...unlisted])] };
}

// How OpenAPI documents refer to a schema, and name the kinds that it describes.
export const REFERENCE = '#/components/schemas/';
export const KINDS_KEY = 'x-kubernetes-group-version-kind';
