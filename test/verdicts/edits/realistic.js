// What chart authors set out to do, each in several ways. Nothing here says which ways work: the real deploy does.
import {
  all,
  append,
  container,
  containers,
  controller,
  env,
  helper,
  jobSpec,
  mounted,
  NAME,
  object,
  pod,
  podAnnotation,
  podLabel,
  ports,
  SERVICE,
  selector,
  service,
  servicePorts,
} from './text.js';

const OWN_PODS = '{matchLabels: {{ include "selector" . | fromYaml | toJson }} }';
const UNCONFINED = '{name: tool, image: "public.example.com/tool:1"}';

/** Each takes `pick`, which chooses among its arguments, and gives an edit. */
export const INTENTIONS = {
  'set resources': (pick) =>
    container(
      `resources: {requests: {cpu: ${pick('100m', 0.2, '1', 8)}, memory: ${pick('128Mi', '256M', '512Mi', '1GB')} }, limits: {memory: ${pick('256Mi', '1Gi', '4Gi')} } }`,
    ),
  'add a startup probe': (pick) =>
    container(
      `startupProbe: {${pick('httpGet', 'tcpSocket', 'grpc')}: {port: ${pick('http', 8080, '"8080"', 'admin')} }, ${pick('failureThreshold: 30', 'timeoutSeconds: 2', 'periodSeconds: 5s')} }`,
    ),
  'add a variable': (pick) =>
    env(
      `- {name: ${pick('FEATURE', 'LOG_LEVEL', 'PORT', 'feature.flag')}, value: ${pick('"on"', 'on', '"3"', 'fast', '""')} }`,
    ),
  'add a variable from the Pod': (pick) =>
    env(
      `- {name: ${pick('POD', 'HOST_IP', 'LOG_LEVEL')}, valueFrom: {fieldRef: {fieldPath: ${pick('metadata.name', 'status.podIP', 'spec.nodeName', 'status.phase')} } } }`,
    ),
  'read a Secret': (pick) =>
    env(
      `- {name: DB, valueFrom: {secretKeyRef: {name: ${pick('database', 'db')}, key: ${pick('password', 'url')}, optional: ${pick(false, true)} } } }`,
    ),
  'ship a configuration file': (pick) =>
    all(
      object('ConfigMap', 'files', `data: {${pick('app.conf', 'app.conf', 'conf/app')}: ${pick('"a=1"', 'text', 1)} }`),
      mounted(
        'files',
        `configMap: {name: ${NAME}-${pick('files', 'files', 'file')}, items: [{key: app.conf, path: app.conf}] }`,
      ),
    ),
  'add a claim': (pick) =>
    all(
      object(
        'PersistentVolumeClaim',
        'files',
        `spec: {accessModes: [${pick('ReadWriteOnce', 'ReadWriteMany', 'RWO')}], storageClassName: ${pick('standard', 'expandable', 'null', 'gp3')}, resources: {requests: {storage: ${pick('1Gi', '100Gi')} } } }`,
      ),
      mounted('files', `persistentVolumeClaim: {claimName: ${NAME}-files}`),
    ),
  'add a volume': (pick) =>
    mounted(
      pick('cache', 'database', 'Cache', 'spool'),
      pick('emptyDir: {}', 'emptyDir: {medium: Memory}', 'hostPath: {path: /srv}'),
    ),
  'add a sidecar': (pick) =>
    containers(
      `- ${pick(helper('proxy'), helper('app'), helper('proxy', 'ports: [{containerPort: 9000}]'), UNCONFINED)}`,
    ),
  'add an init container': (pick) =>
    pod(
      `initContainers: [${pick(helper('wait'), helper('wait', 'restartPolicy: Always'), helper('wait', 'readinessProbe: {exec: {command: [ok]} }'), UNCONFINED)}]`,
    ),
  'harden the Pod': (pick) =>
    pod(
      `securityContext: {${pick('fsGroup: 1000', 'runAsNonRoot: true', 'fsGroup: "1000"', 'readOnlyRootFilesystem: true', 'sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}]')} }`,
    ),
  'loosen the container': (pick) =>
    container(
      `securityContext: {${pick('privileged: true', 'runAsUser: 0', 'capabilities: {add: [NET_ADMIN]}', 'privileged: true, allowPrivilegeEscalation: false')} }`,
    ),
  'place the Pods': (pick) =>
    pod(
      pick(
        'nodeSelector: {kubernetes.io/arch: amd64}',
        'nodeSelector: {pool: apps}',
        'tolerations: [{key: spot, operator: Exists}]',
        'tolerations: [{key: spot, operator: Exists, value: "yes"}]',
        'priorityClassName: important',
        'runtimeClassName: gvisor',
      ),
    ),
  'spread the Pods': (pick) =>
    pod(
      `topologySpreadConstraints: [{maxSkew: ${pick(1, 2, 0)}, topologyKey: ${pick('kubernetes.io/hostname', 'topology.kubernetes.io/zone', 'rack')}, whenUnsatisfiable: ${pick('ScheduleAnyway', 'DoNotSchedule')}, labelSelector: ${OWN_PODS} }]`,
    ),
  'change the rollout': (pick) =>
    controller(
      pick(
        'strategy: {type: Recreate}',
        'strategy: {rollingUpdate: {maxSurge: 50%, maxUnavailable: 0} }',
        'strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0} }',
        'revisionHistoryLimit: 3',
        'progressDeadlineSeconds: 0',
        'updateStrategy: {type: RollingUpdate}',
      ),
    ),
  'label the Pods': (pick) =>
    pick(
      podLabel,
      podLabel,
      podAnnotation,
    )(
      `${pick('team', 'example.com/version', 'a/b/c')}: ${pick('shop', '"{{ .Chart.Version }}"', '"{{ .Values.epinio.imageURL }}"', 2, '"2"')}`,
    ),
  'select by more labels': (pick) =>
    pick(selector('app.kubernetes.io/managed-by: epinio'), all(selector('track: main'), podLabel('track: main'))),
  'open a port': (pick) =>
    ports(`- {name: ${pick('metrics', 'http', 'debug_port')}, containerPort: ${pick(9090, 9090, '"9090"', 8080)} }`),
  'change the Service': (pick, files) =>
    files[SERVICE]
      ? pick(
          service('type: NodePort'),
          service('sessionAffinity: ClientIP'),
          service('externalTrafficPolicy: Local'),
          service('ipFamilyPolicy: RequireDualStack'),
          servicePorts('- {name: metrics, port: 9090}'),
          servicePorts('- {port: 9090}'),
        )
      : object('Service', 'status', 'spec: {ports: [{port: 80}] }'),
  'add a disruption budget': (pick) =>
    object(
      `PodDisruptionBudget policy/${pick('v1', 'v1', 'v1beta1')}`,
      'budget',
      `spec: {${pick('minAvailable: 1', 'maxUnavailable: 25%', 'minAvailable: 1, maxUnavailable: 1')}, selector: ${OWN_PODS} }`,
    ),
  'add a network policy': (pick) =>
    object(
      'NetworkPolicy networking.k8s.io/v1',
      'network',
      `spec: {podSelector: ${OWN_PODS}, ingress: [{from: [{ipBlock: {cidr: ${pick('10.0.0.0/8', '10.0.0.0/8', '10.0.0.0')} } }], ports: [{port: 8080, protocol: ${pick('TCP', 'TCP', 'tcp')} }] }] }`,
    ),
  'add a hook': (pick) =>
    object(
      'Job batch/v1',
      'hook',
      jobSpec(
        pick(helper('task'), helper('task', 'envFrom: [{secretRef: {name: keys} }]'), UNCONFINED),
        pick('', '', 'serviceAccountName: migrator'),
      ),
      { hook: pick('pre-upgrade', 'post-install,post-upgrade', 'pre-delete') },
    ),
  'add a scheduled task': (pick) =>
    object(
      'CronJob batch/v1',
      pick('tidy', 'tidy', 'remove-expired-sessions-and-uploads-nightly'),
      `spec: {schedule: "${pick('@daily', '0 3 * * *', '0 0 3 * * ? *')}", jobTemplate: {${jobSpec()} } }`,
    ),
  'add a custom resource': (pick) =>
    object(
      `Queue messaging.example.com/${pick('v1', 'v1', 'v1alpha1')}`,
      'events',
      `spec: {engine: ${pick('classic', 'stream', 'quorum')}, partitions: ${pick(1, 12, 128)} }`,
    ),
  'add an option': (pick) =>
    all(
      append('values.yaml', 'proxy:\n  timeout: 30'),
      env(
        `- {name: TIMEOUT, value: {{ ${pick('.Values.proxy.timeout', '(.Values.proxy).timeout', 'dig "proxy" "timeout" 30 .Values.AsMap')} | default 30 | quote }} }`,
      ),
    ),
};
