// The cluster that charts are rendered for.
import { satisfies } from '../lib/version-range.ts';
import type { Chart } from '../model/chart.ts';

export interface Capabilities {
  /** Such as `1.34.3` or `v1.33.5-eks-1`. */
  kubeVersion: string;
  /** Everything that is served, each as `GROUP/VERSION` and as `GROUP/VERSION/KIND`. */
  apiVersions: readonly string[];
}

const USUAL_MINOR = 34;

/** Helm knows the built-in groups, but neither their kinds nor what an Epinio installation adds. */
const KINDS = {
  v1: 'ConfigMap PersistentVolumeClaim Pod Secret Service ServiceAccount',
  'apps/v1': 'DaemonSet Deployment ReplicaSet StatefulSet',
  'autoscaling/v2': 'HorizontalPodAutoscaler',
  'batch/v1': 'CronJob Job',
  'networking.k8s.io/v1': 'Ingress IngressClass NetworkPolicy',
  'policy/v1': 'PodDisruptionBudget',
  'rbac.authorization.k8s.io/v1': 'ClusterRole ClusterRoleBinding Role RoleBinding',
  'cert-manager.io/v1': 'Certificate ClusterIssuer Issuer',
  'gateway.networking.k8s.io/v1': 'Gateway GatewayClass GRPCRoute HTTPRoute',
  'traefik.io/v1alpha1': 'IngressRoute Middleware',
};

const API_VERSIONS = Object.entries(KINDS).flatMap(([version, kinds]) => [
  version,
  ...kinds.split(' ').map((kind) => `${version}/${kind}`),
]);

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

export function capabilityFlags({ kubeVersion, apiVersions }: Capabilities): string[] {
  return [`--kube-version=${kubeVersion}`, `--api-versions=${apiVersions.join(',')}`];
}
