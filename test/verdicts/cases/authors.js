// What chart authors set out to do, once as it works and once as it often goes wrong.
import {
  all,
  container,
  containers,
  controller,
  env,
  helper,
  INGRESS,
  jobSpec,
  mounted,
  NAME,
  object,
  pod,
  ports,
  replace,
  SERVICE,
  service,
  under,
  WORKLOAD,
} from '../edits/text.js';
import { kind } from './kind.js';

const RBAC = 'rbac.authorization.k8s.io';
const OWN_PODS = '{matchLabels: {{ include "selector" . | fromYaml | toJson }} }';
const cronJob = (spec) => object('CronJob batch/v1', 'tidy', `spec: {${spec}, jobTemplate: {${jobSpec()} } }`);
const network = (rule) =>
  object('NetworkPolicy networking.k8s.io/v1', 'network', `spec: {podSelector: ${OWN_PODS}, ingress: [{${rule} }] }`);
const binding = (subject, group = RBAC) =>
  object(
    `RoleBinding ${RBAC}/v1`,
    'binding',
    `roleRef: {apiGroup: ${group}, kind: ClusterRole, name: view}\nsubjects: [${subject}]`,
  );
const files = (suffix) =>
  all(
    object('ConfigMap', 'files', 'data: {app.conf: "a=1"}'),
    mounted('files', `configMap: {name: ${NAME}-${suffix} }`),
  );
const migration = (hook, more) =>
  object(
    'Job batch/v1',
    'migrate',
    jobSpec(helper('migrate', `envFrom: [{configMapRef: {name: ${NAME}-config} }]`), more),
    {
      hook,
    },
  );
const downward = (fieldPath) =>
  mounted('info', `downwardAPI: {items: [{path: info, fieldRef: {fieldPath: ${fieldPath} } }] }`);

export const AUTHOR_CASES = kind('What chart authors do', {
  breaking: {
    'mount a ConfigMap under a misspelt name': files('file'),
    'rename the ConfigMap, and not its user': replace('templates/config.yaml', '-config', '-settings'),
    "migrate before an install, with the release's ConfigMap": migration('pre-install,pre-upgrade'),
    'read a Secret that is named after the app, and that nothing makes': env(
      `- {name: DB, valueFrom: {secretKeyRef: {name: "{{ .Release.Name }}-postgresql", key: password} } }`,
    ),
    "put the chart's version in the selector": replace(
      'templates/_helpers.tpl',
      'app.kubernetes.io/component: application',
      'app.kubernetes.io/component: application\napp.kubernetes.io/version: {{ .Chart.Version }}',
    ),
    'schedule a task in a time zone that does not exist': cronJob('schedule: "@daily", timeZone: Europe/Atlantis'),
    'schedule a task with the time zone in the schedule': cronJob('schedule: "CRON_TZ=UTC 0 3 * * *"'),
    'schedule a task for the seventh day': cronJob('schedule: "0 3 * * 7"'),
    'schedule a task with an unknown macro': cronJob('schedule: "@nightly"'),
    'allow a range of ports that ends before it starts': network('ports: [{port: 9000, endPort: 8000}]'),
    'allow a block of addresses and Pods in one peer': network(
      'from: [{ipBlock: {cidr: 10.0.0.0/8}, podSelector: {} }]',
    ),
    'bind a role to a ServiceAccount of the RBAC group': binding(
      `{kind: ServiceAccount, name: default, apiGroup: ${RBAC} }`,
    ),
    'bind a role with a version in its group': binding('{kind: ServiceAccount, name: default}', `${RBAC}/v1`),
    'use the host network with another host port': all(
      pod('hostNetwork: true'),
      ports('- {name: direct, containerPort: 81, hostPort: 82}'),
    ),
    'give a volume the address of the Pod': downward('status.podIP'),
    'give a variable the memory limit in thousandths': env(
      '- {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1m} } }',
    ),
    'propagate mounts both ways without privileges': under(
      WORKLOAD,
      '            - name: scratch',
      'mountPropagation: Bidirectional',
    ),
    'send a probe header with a space in its name': container(
      'startupProbe: {httpGet: {port: http, httpHeaders: [{name: X Probe, value: a}] } }',
    ),
    'ask for half a device': container('resources: {limits: {example.com/gpu: 0.5} }'),
    'partition a StatefulSet below zero': {
      chart: 'stateful',
      change: controller('updateStrategy: {rollingUpdate: {partition: -1} }'),
    },
    'ship a registry login that is no JSON': object(
      'Secret',
      'login',
      'type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: "user:password"}',
    ),
    'run an indexed Job with no completions': object(
      'Job batch/v1',
      'shards',
      jobSpec().replace('spec: {', 'spec: {completionMode: Indexed, parallelism: 2, '),
    ),
    'give a sidecar an image with a capital letter': containers(
      `- ${helper('proxy', '', 'images.example.com/Proxy:1')}`,
    ),
    'add a finalizer with no domain': under(SERVICE, 'metadata:', 'finalizers: [cleanup]'),
  },
  damaging: {
    "rename the container's port, and not the Service's target": all(
      replace(WORKLOAD, '- name: http', '- name: web'),
      replace(WORKLOAD, /port: http/g, 'port: web'),
    ),
    'select by a label that the Pods lack': service('selector: {app: {{ .Values.epinio.appName }} }'),
    "rename the Service's port, and not the Ingress's": replace(SERVICE, '- name: http', '- name: web'),
  },
  safe: {
    'mount a ConfigMap': files('files'),
    "migrate after an install, with the release's ConfigMap": migration('post-install,pre-upgrade'),
    'read the CA that every namespace has': mounted('ca', 'configMap: {name: kube-root-ca.crt}'),
    "read a key of the app's configuration": {
      change: env(
        '{{- range .Values.epinio.configurations }}\n- {name: DB, valueFrom: {secretKeyRef: {name: {{ . }}, key: password} } }\n{{- end }}',
      ),
    },
    'schedule a task in a time zone': cronJob('schedule: "*/15 3-5 1,15 JAN-jun Sun", timeZone: Europe/Berlin'),
    'schedule a task at an interval': cronJob('schedule: "@every 1h30m"'),
    'allow a range of ports': network('ports: [{port: 8000, endPort: 9000}]'),
    'bind a role to a ServiceAccount': binding('{kind: ServiceAccount, name: default, apiGroup: ""}'),
    'give a volume the labels of the Pod': downward('metadata.labels'),
    'give a variable the memory limit in mebibytes': env(
      '- {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi} } }',
    ),
    "name the Service's port by its number": replace(INGRESS, 'name: http', 'number: 80'),
  },
});
