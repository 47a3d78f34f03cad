// What the API server demands of single fields beyond their types, by the type that has the field.
// Schemas are no guide here: they leave out ranges and forms, and call fields required that the server does without.
import type { Data } from '../lib/data.ts';
import type { FormatName } from './formats.ts';

const text = (format: FormatName): Data => ({ textFormat: format });
const oneOf = (choices: string): Data => ({ enum: choices.split(' ') });
const range = (minimum: number, maximum?: number): Data => ({ minimum, maximum });
const each = (items: Data): Data => ({ items });
const required = (schema: Data = {}): Data => ({ ...schema, isRequired: true });

const GIVEN = required();
const SPEC = { spec: GIVEN };
const COUNT = range(0);
const PORT = range(1, 65535);
const NAMED_PORT = { ...PORT, ...text('port-name') };
const SHARE = { ...COUNT, ...text('percent') };
const MODE = range(0, 0o777);
const PROTOCOL = oneOf('TCP UDP SCTP');
const NAME = text('name');
const KEY = text('label-key');
const LABELS = { additionalProperties: { type: 'string', ...text('label-value') } };
const BYTES = { additionalProperties: { type: 'string', ...text('base64') } };
const PROFILE = { type: required(oneOf('RuntimeDefault Localhost Unconfined')) };
const CONTROLLER = { replicas: COUNT, minReadySeconds: COUNT, template: GIVEN };
const ROLLING = { maxSurge: SHARE, maxUnavailable: SHARE };
const TRAFFIC = oneOf('Cluster Local');

export const QUANTITY = { type: ['string', 'number'], minimum: 0, ...text('quantity') };
const QUANTITIES = { additionalProperties: QUANTITY };

// biome-ignore format: a table
export const CONSTRAINTS: Record<string, Record<string, Data>> = {
  ObjectMeta: { labels: LABELS, namespace: text('short-name') },
  Deployment: SPEC, StatefulSet: SPEC, DaemonSet: SPEC, Job: SPEC, CronJob: SPEC, Pod: SPEC, PodTemplateSpec: SPEC,
  Service: SPEC, PersistentVolumeClaim: SPEC, HorizontalPodAutoscaler: SPEC,
  LabelSelector: { matchLabels: LABELS },
  LabelSelectorRequirement: { key: required(KEY), operator: required(oneOf('In NotIn Exists DoesNotExist')) },

  PodSpec: {
    containers: required({ minItems: 1 }), restartPolicy: oneOf('Always OnFailure Never'), nodeSelector: LABELS,
    dnsPolicy: oneOf('ClusterFirst ClusterFirstWithHostNet Default None'), hostname: text('short-name'),
    subdomain: text('short-name'), serviceAccountName: NAME, priorityClassName: NAME, runtimeClassName: NAME,
    activeDeadlineSeconds: range(1), overhead: QUANTITIES,
  },
  Container: {
    name: required(text('short-name')), image: required(text('image')), imagePullPolicy: oneOf('Always IfNotPresent Never'),
    terminationMessagePolicy: oneOf('File FallbackToLogsOnError'),
  },
  ContainerPort: { containerPort: required(PORT), hostPort: range(0, 65535), name: text('port-name'), protocol: PROTOCOL },
  EnvVar: { name: required(text('env-name')) },
  ConfigMapKeySelector: { name: required(NAME), key: required(text('data-key')) },
  SecretKeySelector: { name: required(NAME), key: required(text('data-key')) },
  ConfigMapEnvSource: { name: required(NAME) },
  SecretEnvSource: { name: required(NAME) },
  ObjectFieldSelector: { fieldPath: GIVEN },
  ResourceFieldSelector: { resource: required({ pattern: '^(limits|requests)[.](cpu|memory|ephemeral-storage|hugepages-.+)$' }), divisor: QUANTITY },
  ResourceRequirements: { limits: QUANTITIES, requests: QUANTITIES },
  Probe: { initialDelaySeconds: COUNT, timeoutSeconds: COUNT, periodSeconds: COUNT, successThreshold: COUNT, failureThreshold: COUNT },
  HTTPGetAction: { port: required(NAMED_PORT), scheme: oneOf('HTTP HTTPS') },
  HTTPHeader: { name: required(text('header')) },
  TCPSocketAction: { port: required(NAMED_PORT) },
  GRPCAction: { port: required(PORT) },
  ExecAction: { command: required({ minItems: 1 }) },
  SecurityContext: { runAsUser: COUNT, runAsGroup: COUNT },
  PodSecurityContext: { runAsUser: COUNT, runAsGroup: COUNT, fsGroup: COUNT, fsGroupChangePolicy: oneOf('Always OnRootMismatch') },
  SeccompProfile: PROFILE,
  AppArmorProfile: PROFILE,
  HostAlias: { ip: required(text('ip')), hostnames: each(NAME) },
  PodDNSConfig: { nameservers: { maxItems: 3, ...each(text('ip')) } },
  PodDNSConfigOption: { name: GIVEN },
  Sysctl: { name: required({ pattern: '^[a-z0-9]([-_a-z0-9./]*[a-z0-9])?$' }) },
  SleepAction: { seconds: COUNT },

  Volume: { name: required(text('short-name')) },
  VolumeMount: { name: GIVEN, mountPath: GIVEN, subPath: text('relative-path'), mountPropagation: oneOf('None HostToContainer Bidirectional') },
  KeyToPath: { key: GIVEN, path: required(text('relative-path')), mode: MODE },
  SecretVolumeSource: { secretName: GIVEN, defaultMode: MODE },
  ConfigMapVolumeSource: { name: GIVEN, defaultMode: MODE },
  SecretProjection: { name: GIVEN },
  ConfigMapProjection: { name: GIVEN },
  ProjectedVolumeSource: { defaultMode: MODE },
  ServiceAccountTokenProjection: { path: GIVEN, expirationSeconds: range(600) },
  EmptyDirVolumeSource: { sizeLimit: QUANTITY },
  HostPathVolumeSource: { path: GIVEN, type: oneOf('Directory DirectoryOrCreate File FileOrCreate Socket CharDevice BlockDevice') },
  DownwardAPIVolumeFile: { path: required(text('relative-path')) },
  PersistentVolumeClaimVolumeSource: { claimName: GIVEN },
  PersistentVolumeClaimSpec: {
    accessModes: required({ minItems: 1, ...each(oneOf('ReadWriteOnce ReadWriteOncePod ReadWriteMany ReadOnlyMany')) }),
    resources: GIVEN, volumeMode: oneOf('Filesystem Block'), storageClassName: NAME,
  },
  VolumeResourceRequirements: { limits: QUANTITIES, requests: required({ ...QUANTITIES, required: ['storage'] }) },

  Toleration: { key: KEY, value: text('label-value'), operator: oneOf('Equal Exists'), effect: oneOf('NoSchedule PreferNoSchedule NoExecute') },
  NodeSelector: { nodeSelectorTerms: required({ minItems: 1 }) },
  NodeSelectorRequirement: { key: required(KEY), operator: required(oneOf('In NotIn Exists DoesNotExist Gt Lt')) },
  PreferredSchedulingTerm: { weight: required(range(1, 100)) },
  WeightedPodAffinityTerm: { weight: required(range(1, 100)), podAffinityTerm: GIVEN },
  PodAffinityTerm: { topologyKey: required(KEY) },
  TopologySpreadConstraint: { topologyKey: GIVEN, whenUnsatisfiable: required(oneOf('DoNotSchedule ScheduleAnyway')), minDomains: range(1), matchLabelKeys: each(KEY), nodeTaintsPolicy: oneOf('Honor Ignore'), nodeAffinityPolicy: oneOf('Honor Ignore') },

  DeploymentSpec: { ...CONTROLLER, revisionHistoryLimit: COUNT },
  DeploymentStrategy: { type: oneOf('RollingUpdate Recreate') },
  RollingUpdateDeployment: ROLLING,
  RollingUpdateDaemonSet: ROLLING,
  StatefulSetSpec: { ...CONTROLLER, podManagementPolicy: oneOf('OrderedReady Parallel'), serviceName: text('short-name') },
  RollingUpdateStatefulSetStrategy: { partition: COUNT },
  StatefulSetUpdateStrategy: { type: oneOf('RollingUpdate OnDelete') },
  StatefulSetPersistentVolumeClaimRetentionPolicy: { whenDeleted: oneOf('Retain Delete'), whenScaled: oneOf('Retain Delete') },
  JobSpec: { template: GIVEN, backoffLimit: COUNT, completions: COUNT, parallelism: COUNT, ttlSecondsAfterFinished: COUNT, activeDeadlineSeconds: COUNT, completionMode: oneOf('NonIndexed Indexed') },
  JobTemplateSpec: SPEC,
  CronJobSpec: { schedule: required(text('schedule')), jobTemplate: GIVEN, concurrencyPolicy: oneOf('Allow Forbid Replace'), timeZone: text('time-zone'), startingDeadlineSeconds: COUNT, successfulJobsHistoryLimit: COUNT, failedJobsHistoryLimit: COUNT },

  HorizontalPodAutoscalerSpec: { scaleTargetRef: GIVEN, minReplicas: COUNT, maxReplicas: required(range(1)) },
  CrossVersionObjectReference: { kind: GIVEN, name: GIVEN },
  MetricSpec: { type: required(oneOf('Resource ContainerResource Pods Object External')) },
  ResourceMetricSource: { name: GIVEN, target: GIVEN },
  PodsMetricSource: { metric: GIVEN, target: GIVEN },
  ExternalMetricSource: { metric: GIVEN, target: GIVEN },
  MetricIdentifier: { name: GIVEN },
  MetricTarget: { type: required(oneOf('Utilization Value AverageValue')), averageUtilization: range(1), value: QUANTITY, averageValue: QUANTITY },
  HPAScalingRules: { stabilizationWindowSeconds: range(0, 3600), selectPolicy: oneOf('Max Min Disabled'), tolerance: QUANTITY },
  HPAScalingPolicy: { type: required(oneOf('Pods Percent')), value: required(range(1)), periodSeconds: required(range(1, 1800)) },
  PodDisruptionBudgetSpec: { minAvailable: SHARE, maxUnavailable: SHARE, unhealthyPodEvictionPolicy: oneOf('IfHealthyBudget AlwaysAllow') },

  ServiceSpec: {
    type: oneOf('ClusterIP NodePort LoadBalancer ExternalName'), selector: LABELS, sessionAffinity: oneOf('None ClientIP'),
    externalTrafficPolicy: TRAFFIC, internalTrafficPolicy: TRAFFIC, loadBalancerSourceRanges: each(text('cidr')),
    ipFamilyPolicy: oneOf('SingleStack PreferDualStack RequireDualStack'),
  },
  ClientIPConfig: { timeoutSeconds: range(1, 86400) },
  ServicePort: { port: required(PORT), name: text('short-name'), protocol: PROTOCOL, appProtocol: KEY, targetPort: { ...NAMED_PORT, minimum: 0 }, nodePort: range(0, 65535) },
  IngressSpec: { ingressClassName: NAME },
  IngressRule: { host: text('host') },
  IngressTLS: { hosts: each(text('host')), secretName: NAME },
  HTTPIngressRuleValue: { paths: required({ minItems: 1 }) },
  HTTPIngressPath: { pathType: required(oneOf('Prefix Exact ImplementationSpecific')), backend: GIVEN },
  IngressServiceBackend: { name: required(text('service-name')), port: GIVEN },
  ServiceBackendPort: { name: text('port-name'), number: range(0, 65535) },
  NetworkPolicySpec: { policyTypes: each(oneOf('Ingress Egress')) },
  NetworkPolicyPort: { port: NAMED_PORT, endPort: PORT, protocol: PROTOCOL },
  IPBlock: { cidr: required(text('cidr')), except: each(text('cidr')) },

  ConfigMap: { binaryData: BYTES },
  Secret: { data: BYTES },
  PolicyRule: { verbs: required({ minItems: 1 }) },
  RoleBinding: { roleRef: GIVEN },
  RoleRef: { apiGroup: oneOf('rbac.authorization.k8s.io'), kind: required(oneOf('Role ClusterRole')), name: GIVEN },
  Subject: { kind: required(oneOf('ServiceAccount User Group')), name: GIVEN },
  ResourceQuotaSpec: { hard: QUANTITIES },
  PersistentVolumeSpec: { capacity: QUANTITIES },
  LimitRangeItem: { default: QUANTITIES, defaultRequest: QUANTITIES, max: QUANTITIES, min: QUANTITIES, maxLimitRequestRatio: QUANTITIES },
};
