// Changes whose effect depends on what an app runs now, or on its own data.
import {
  all,
  append,
  container,
  controller,
  drop,
  env,
  INGRESS,
  mounted,
  NAME,
  object,
  podAnnotation,
  podLabel,
  replace,
  SERVICE,
  selector,
  under,
  WORKLOAD,
} from '../edits/text.js';
import { REUSING } from '../harness/scene.js';
import { kind } from './kind.js';

const note = podAnnotation('example.com/note: hello');
const narrowSelector = selector('app.kubernetes.io/managed-by: epinio');
const addDefault = append('values.yaml', 'tracing:\n  rate: "0.1"');
const readDefault = env('- name: TRACE_RATE\n  value: {{ .Values.tracing.rate | quote }}');
const podName = env('- name: NODE_ID\n  valueFrom:\n    fieldRef:\n      fieldPath: metadata.name');
const AUTOSCALER = 'templates/autoscaler.yaml';
const minFromInstances = replace(AUTOSCALER, 'minReplicas: 1', 'minReplicas: {{ max 1 .Values.epinio.replicaCount }}');
const prefixVolumes = all(
  replace(
    WORKLOAD,
    '- name: {{ .name | quote }}\n              mountPath',
    '- name: configuration-{{ .name }}\n              mountPath',
  ),
  replace(WORKLOAD, '- name: {{ . | quote }}', '- name: configuration-{{ . }}'),
);
const unquoteValues = replace(WORKLOAD, '{{ .value | quote }}', '{{ .value }}');
const tierLabel = podLabel('tier: {{ .Values.userConfig.tier | default "basic" | quote }}');
const dropTier = replace('appchart.yaml', '    tier:\n      type: string\n', '');
const capSize = replace('appchart.yaml', 'minimum: "1"', 'minimum: "1"\n      maximum: "8"');
const ownVolume = mounted('cache', 'emptyDir: {}');
const longSuffix = object('Service', 'metrics', 'spec: {ports: [{port: 9090}]}', {
  name: '{{ .Values.epinio.appName }}-prometheus-metrics-exporter-endpoint',
});
const whenExtra = (edit, path) =>
  all(edit, (files) => ({ ...files, [path]: `{{- if .Values.userConfig.extra }}\n${files[path]}{{- end }}\n` }));
const adminIngress = (target) =>
  whenExtra(
    object(
      'Ingress networking.k8s.io/v1',
      'admin',
      `spec: {rules: [{host: "admin.{{ .Values.epinio.appName }}.example.com", http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: '${target}', port: {name: http} } } }] } }] }`,
    ),
    'templates/admin.yaml',
  );
const EXTRA = [{ settings: { extra: 'true' } }];

export const APP_CASES = [
  ...kind('The app runs an older version than the AppChart points at', {
    breaking: {
      'a default that 1.1.0 added is read, and values are reused': {
        epinio: REUSING,
        live: addDefault,
        change: readDefault,
      },
      'a default is added and read at once, and values are reused': {
        epinio: REUSING,
        change: all(addDefault, readDefault),
      },
      'a default that 1.1.0 added sizes a volume': {
        epinio: REUSING,
        chart: 'scaled',
        live: append('values.yaml', 'cache: {size: 1Gi}'),
        change: mounted('cache', 'emptyDir: {sizeLimit: {{ .Values.cache.size }} }'),
      },
      'an immutable ConfigMap that 1.1.0 removed returns with other data': {
        deployed: object('ConfigMap', 'fixed', 'immutable: true\ndata: {a: one}'),
        live: drop('templates/fixed.yaml'),
        change: object('ConfigMap', 'fixed', 'immutable: true\ndata: {a: two}'),
      },
    },
    'broken anyway': {
      'the selector changed in 1.1.0': { live: narrowSelector, change: note },
      'a claim template changed in 1.1.0': {
        chart: 'stateful',
        live: replace(WORKLOAD, '{{ .Values.storage }}', '3Gi'),
        change: note,
      },
    },
    safe: {
      'a default that 1.1.0 added is read, and values are not reused': {
        live: addDefault,
        change: readDefault,
      },
      'a changed selector is reverted': { live: narrowSelector, change: 'revert' },
      'a changed selector is changed back in a new version': {
        live: narrowSelector,
        change: all(note, replace(WORKLOAD, '      app.kubernetes.io/managed-by: epinio\n', '')),
      },
      'a claim that no app got is reverted': {
        live: object(
          'PersistentVolumeClaim',
          'files',
          'spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} } }',
        ),
        change: 'revert',
      },
      'a changed service name of a StatefulSet is reverted': {
        chart: 'stateful',
        live: controller('serviceName: other'),
        change: 'revert',
      },
    },
  }),
  ...kind("The app's own data", {
    breaking: {
      "a new valueFrom variable has the name of one of the app's": {
        apps: [{ env: { NODE_ID: 'a' } }],
        change: podName,
      },
      "a new variable from a Secret has the name of one of the app's": {
        chart: 'worker',
        apps: [{}, { name: 'mailer', env: { BROKER: 'amqp://own' } }],
        change: env(`- name: BROKER\n  valueFrom:\n    secretKeyRef: {name: ${NAME}-queue, key: address}`),
      },
      'a long configuration name makes a volume name too long': {
        apps: [{ configurations: [`orders-${'x'.repeat(48)}`] }],
        change: prefixVolumes,
      },
      'an autoscaler takes minReplicas from six instances': {
        chart: 'scaled',
        apps: [{ instances: 6 }],
        change: minFromInstances,
      },
      'a variable that looks like a number loses its quotes': {
        apps: [{ env: { WORKERS: '4' } }],
        change: unquoteValues,
      },
      'a setting with a space becomes a label': { apps: [{ settings: { tier: 'very high' } }], change: tierLabel },
      'a setting that an app uses is removed': { apps: [{ settings: { tier: 'gold' } }], change: dropTier },
      "a new maximum is below an app's setting": { apps: [{ settings: { size: '16' } }], change: capSize },
      "a new volume has the name of an app's configuration": {
        apps: [{ configurations: ['cache'] }],
        change: ownVolume,
      },
      "a name is too long for one app's name": {
        apps: [{}, { name: 'customer-notification-dispatcher' }],
        change: longSuffix,
      },
    },
    safe: {
      'a new valueFrom variable has a name of its own': podName,
      'a short configuration name gets a prefix': prefixVolumes,
      'an autoscaler takes minReplicas from two instances': {
        chart: 'scaled',
        apps: [{ instances: 2 }],
        change: minFromInstances,
      },
      'a setting of one word becomes a label': { apps: [{ settings: { tier: 'gold' } }], change: tierLabel },
      'a setting that no app uses is removed': dropTier,
      "a new maximum is above every app's setting": { apps: [{ settings: { size: '4' } }], change: capSize },
      'a name is too long for a long app name, and fits every real one': longSuffix,
      'a stopped app gets a new variable': { apps: [{ instances: 0 }], change: podName },
    },
  }),
  ...kind('A conditional object', {
    breaking: {
      'a ConfigMap that a setting turns on holds a number': {
        apps: EXTRA,
        change: whenExtra(object('ConfigMap', 'extra', 'data: {limit: 5}'), 'templates/extra.yaml'),
      },
      'Pods always need a Secret that only a setting turns on': {
        apps: EXTRA,
        change: all(
          whenExtra(object('Secret', 'extra', 'stringData: {a: b}'), 'templates/extra.yaml'),
          container(`envFrom:\n  - secretRef: {name: ${NAME}-extra}`),
        ),
      },
    },
    damaging: {
      'an Ingress that a setting turns on leads to no Service': { apps: EXTRA, change: adminIngress('admin') },
      'the Service is rendered only with a setting': whenExtra(note, SERVICE),
      'an Ingress names a port that the Service lacks': under(INGRESS, '                port:', 'name: web'),
    },
    safe: {
      'an Ingress that a setting turns on leads to the Service': { apps: EXTRA, change: adminIngress(NAME) },
      "a worker's Service is rendered only with a setting": {
        chart: 'worker',
        apps: [{ routes: [] }],
        change: whenExtra(
          object(
            'Service',
            'status',
            'spec:\n  ports: [{port: 80, targetPort: http}]\n  selector: {{- include "selector" . | nindent 4 }}',
          ),
          'templates/status.yaml',
        ),
      },
    },
  }),
  ...kind('The live chart has the same contract error', {
    safe: {
      'no label names the container': {
        deployed: replace(WORKLOAD, '        epinio.io/app-container: app\n', ''),
        change: note,
      },
      'variables have no quotes': { deployed: unquoteValues, change: note },
      'a label that Epinio finds Pods by is missing': {
        deployed: replace('templates/_helpers.tpl', /^app.kubernetes.io\/part-of.*\n/m, ''),
        change: note,
      },
    },
  }),
];
