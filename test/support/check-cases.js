// Edits of the good chart: those that a rule has to catch, and those that are fine.
import { randomBytes } from 'node:crypto';
import { DEPLOYMENT, EXTRA, GOOD, INGRESS, SERVICE } from './check-charts.js';

/** `at` is text of the line that the problem has to point at. `also` lists the other rules that it breaks. */
const inFile = (file) => (rule, title, edit, at, more) => ({ rule, title, edits: { [file]: edit }, file, at, ...more });
const [deployment, service, ingress, extra] = [DEPLOYMENT, SERVICE, INGRESS, EXTRA].map(inFile);
const line = (text) => new RegExp(` *${text}.*\n`);
const SOFT = 'whenUnsatisfiable: ScheduleAnyway';
const ZONE = `- { topologyKey: topology.kubernetes.io/zone, ${SOFT}, maxSkew: 1, labelSelector: { matchLabels: { epinio.io/app-container: main } } }`;
const SETTING = (setting) => ({ spec: { settings: { size: setting } } });
const CONFIG_MAP = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: extra\n';

const perRoute = (apiVersion, kind, spec) => `{{- range .Values.epinio.routes }}
---
apiVersion: ${apiVersion}
kind: ${kind}
metadata: { name: {{ include "name" .id }} }
spec: ${spec.replace('SERVICE', '{{ include "name" $.Values.epinio.appName }}')}
{{- end }}`;
const HTTP_ROUTE = perRoute(
  'gateway.networking.k8s.io/v1',
  'HTTPRoute',
  '{ hostnames: [{{ .domain }}], rules: [{ backendRefs: [{ name: SERVICE, port: 80 }] }] }',
);
const INGRESS_ROUTE = perRoute(
  'traefik.io/v1alpha1',
  'IngressRoute',
  '{ routes: [{ match: "Host(`{{ .domain }}`)", services: [{ name: SERVICE, port: 80 }] }] }',
);
const autoscaler = (least) => `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: x }
spec: { scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: x }, minReplicas: ${least}, maxReplicas: 5 }`;
const ADMIN_INGRESS = `{{ if (.Values.userConfig).size }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: admin }
spec:
  rules:
    - host: admin.example.com
      http: { paths: [{ path: /, pathType: Prefix, backend: { service: { name: {{ .Values.epinio.appName }}-admin, port: { number: 80 } } } }] }
{{ end }}`;
const ORDINARY = `apiVersion: v1
kind: Pod
metadata: { name: {{ .Release.Name }} }
spec: { containers: [{ name: web, image: nginx }] }`;
const onlyIfSet = (text) => `{{ if (.Values.userConfig).size }}\n${text}{{ end }}`;
const OPERATED =
  'apiVersion: example.com/v1\nkind: Shop\nmetadata: { name: x }\nspec: { image: {{ .Values.epinio.imageURL }} }';

// biome-ignore format: a table
export const BREAKAGES = [
  deployment('render', 'a missing map', ['.Values.pullPolicy', '.Values.image.pullPolicy'], 'imagePullPolicy'),
  deployment('render', 'userConfig is absent for an app with no settings', ['(.Values.userConfig).port', '.Values.userConfig.port'], 'containerPort'),
  deployment('render', 'an unknown function', ['quote .value', 'qoute .value'], 'qoute'),
  deployment('render', 'an unknown helper', ['include "name"', 'include "nmae"'], 'nmae'),
  service('render', 'output that is no YAML', ['    - port: 80', '\t- port: 80'], undefined),
  ingress('render', 'the root is lost inside range', ['$.Values.epinio.tlsIssuer', '.Values.epinio.tlsIssuer'], 'cluster-issuer'),
  extra('render', 'one choice of a setting', '\n{{ if eq (.Values.userConfig).size "big" }}{{ .Values.big.cpu }}{{ end }}', 'big.cpu', SETTING({ type: 'string', enum: ['small', 'big'] })),
  { ...inFile('values.schema.json')('render', 'a schema that shuts Epinio out', '{"additionalProperties": false}') },
  inFile('values.schema.json')('schema-external', 'a schema that refers to a file', '{"$ref": "other.json"}'),
  extra('lint', 'a template that Helm does not lint', CONFIG_MAP, undefined, { edits: { 'templates/extra.conf': CONFIG_MAP }, file: 'templates/extra.conf' }),
  deployment('object-invalid', 'an unquoted annotation', ['start: {{ quote . }}', 'start: {{ . }}'], 'epinio.io/start', { also: ['restart'] }),
  deployment('object-invalid', 'memory in MB', ['ports:', 'resources: { limits: { memory: 512MB } }\n          ports:'], 'resources:'),
  deployment('object-invalid', 'a quoted port', ['default .Values.port }}', 'default .Values.port | quote }}'], 'containerPort'),
  deployment('object-invalid', 'a number as an environment value', ['value: plain', 'value: 1'], 'value: 1'),
  deployment('object-invalid', 'a capital in a container name', ['name: sidecar', 'name: Sidecar'], 'Sidecar'),
  deployment('object-invalid', 'a mount with no volume', ['- name: {{ . }}', '- name: v-{{ . }}'], '- name: {{ .name }}', { also: ['configurations'] }),
  deployment('object-invalid', 'a label with a plus', ['{{ .Chart.Version }}', '{{ .Chart.Version }}+1'], 'helm.sh/chart'),
  extra('object-invalid', 'a name that is too long for any app', GOOD[SERVICE].replace(/name: .*/, 'name: {{ .Release.Name }}-a-very-very-long-suffix'), 'long-suffix'),
  extra('app-dependent', 'a name that is too long for some apps', GOOD[SERVICE].replace(/name: .*/, 'name: {{ .Release.Name }}-long-suffix'), 'long-suffix'),
  extra('app-dependent', 'an autoscaler for an app with no instances', autoscaler('{{ .Values.epinio.replicaCount }}'), 'minReplicas'),
  deployment('object-invalid', 'a user name as a label', [' | replace "@" "_"', ''], 'app.kubernetes.io/created-by'),
  deployment('object-invalid', 'a stage that a name ends in', ['name: sidecar', 'name: sidecar-{{ .Values.epinio.stageID }}'], 'sidecar-'),
  deployment('object-invalid', 'a quoted number', ['ports:', 'livenessProbe: { tcpSocket: { port: 1 }, periodSeconds: "10" }\n          ports:'], 'livenessProbe'),
  { ...deployment('object-invalid', 'a large number in a quantity', null, 'resources:'), edits: { [DEPLOYMENT]: ['ports:', 'resources: { limits: { memory: {{ .Values.memory }}Ki } }\n          ports:'], 'values.yaml': ['port:', 'memory: 2000000\nport:'] } },
  deployment('unknown-field', 'a misspelt field', ['imagePullPolicy:', 'imagePullPolcy:'], 'imagePullPolcy'),
  deployment('api-unserved', 'a kind in the wrong group', ['apps/v1', 'v1'], 'apiVersion'),
  deployment('selector-changes', "the chart's version in a selector", ['    matchLabels:\n', '    matchLabels:\n      helm.sh/chart: good-{{ .Chart.Version }}\n'], 'selector:'),
  { rule: 'release-size', title: 'a stray file', edits: { 'dump.txt': randomBytes(800_000).toString('base64') }, file: 'Chart.yaml' },
  { rule: 'epinio-values', title: 'an ordinary Helm chart', edits: { [DEPLOYMENT]: ORDINARY, [SERVICE]: null, [INGRESS]: null, 'templates/_helpers.tpl': null }, file: 'Chart.yaml' },
  extra('ingress-backend', 'an Ingress that a setting turns on', ADMIN_INGRESS, 'http:', SETTING({ type: 'bool' })),
  extra('object-invalid', 'a number in a ConfigMap', `${CONFIG_MAP}data:\n  text: a\n  port: {{ .Values.port }}\n`, 'port:'),
  ingress('object-duplicate', 'Ingresses named by domain alone', ['"-" .id', '"-" .domain'], 'name: {{ $name }}'),
  extra('api-version', 'a removed API', 'apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: { name: x }', 'policy/v1beta1'),
  deployment('controller', 'no controller', null, undefined, { file: 'Chart.yaml', also: ['setting-unread'] }),
  deployment('controller-unknown', "an operator's resource", OPERATED, 'kind: Shop', { also: ['setting-unread'] }),
  deployment('controller-selector', 'a selector that misses the Pods', ['appName | quote }}', 'stageID | quote }}'], 'selector:', { also: ['selector-changes'] }),
  deployment('image', 'a fixed image', ['{{ .Values.epinio.imageURL }}', 'nginx'], 'image: nginx'),
  deployment('pod-identity', 'no component label', [line('app.kubernetes.io/managed-by: epinio'), '', 'component: application\n', 'component: web\n'], 'component: web', { also: ['ingress-backend', 'pod-label', 'spread-selector'] }),
  deployment('pod-identity', 'the wrong part-of', ['quote .Release.Namespace', 'quote .Release.Name'], 'part-of', { also: ['ingress-backend'] }),
  deployment('app-container', 'a label that names no container', ['container: main', 'container: app'], 'app-container'),
  deployment('app-container', 'no such label', [line('epinio.io/app-container'), ''], 'labels:'),
  deployment('pod-label', 'a label that names the sidecar', ['container: main', 'container: sidecar'], 'app-container'),
  deployment('pod-label', 'managed by Helm', ['managed-by: epinio', 'managed-by: {{ .Release.Service }}'], 'managed-by'),
  deployment('pod-label', 'no stage', [line('epinio.io/stage-id'), ''], 'labels:'),
  deployment('pod-annotation', 'no user', [line('epinio.io/created-by'), ''], 'annotations:'),
  deployment('restart', 'no start', [line('epinio.io/start'), ''], 'annotations:'),
  deployment('replicas', 'a fixed count', ['{{ .Values.epinio.replicaCount }}', '2'], 'replicas: 2'),
  deployment('replicas', 'default swallows zero', ['replicaCount }}', 'replicaCount | default 1 }}'], 'replicas:'),
  deployment('env', 'a misspelt list', ['epinio.env }}', 'epinio.environment }}'], 'env:'),
  deployment('env-value', 'an unquoted value', ['quote .value', '.value'], undefined),
  deployment('env-value', 'a trimmed value', ['quote .value', 'trim .value | quote'], 'trim .value'),
  deployment('configurations', 'volumes that are not mounted', ['epinio.configpaths', 'epinio.paths'], 'volumeMounts:'),
  service('service', 'a Service with no selector', [/ {2}selector:\n.*\n/, ''], 'spec:'),
  ingress('route', 'no Ingress', null, undefined, { file: 'Chart.yaml' }),
  ingress('ingress-backend', 'an HTTPRoute to another Service', HTTP_ROUTE.replace('$.Values.epinio.appName', '"other"'), 'backendRefs'),
  ingress('ingress-route', 'a fixed host', ['host: {{ quote .domain }}', 'host: one.example.com'], 'rules:'),
  ingress('ingress-backend', 'another Service', ['include "name" $.Values.epinio.appName', '$.Release.Name'], 'backend:'),
  ingress('ingress-backend', 'another port', ['number: 80', 'number: 8080'], 'backend:'),
  service('ingress-backend', 'a port name that no container has', ['targetPort: http', 'targetPort: web'], 'backend:', { file: INGRESS }),
  ingress('ingress-labels', 'no labels', ['{{- include "labels" $ | nindent 4 }}', 'team: a'], 'labels:'),
  ingress('ingress-class', 'a fixed class', ['{{ $.Values.epinio.ingress }}', 'nginx'], 'ingressClassName'),
  ingress('route-tls', "a route's secret is ignored", ['.secret | default $name', '$name'], 'tls:'),
  ingress('route-tls', 'no certificate', [line('cert-manager.io'), ''], 'tls:'),
  { rule: 'setting-unread', title: 'a setting with no effect', edits: {}, file: 'appchart.yaml', ...SETTING({ type: 'bool' }) },
  deployment('setting-undeclared', 'read by name', ['value: plain', 'value: "x{{ (.Values.userConfig).mode }}"'], '.mode'),
  deployment('setting-undeclared', 'read inside with', ['value: plain', 'value: "x{{ with .Values.userConfig }}{{ .mode }}{{ end }}"'], '.mode'),
  extra('setting-refused', 'an allowed value fails', '\n{{ if (.Values.userConfig).size }}{{ fail "no" }}{{ end }}', 'fail', SETTING({ type: 'bool' })),
  deployment('spread-min-domains', 'minDomains in a soft spread', ['maxSkew: 1', 'maxSkew: 1\n          minDomains: 2'], 'minDomains'),
  deployment('spread-max-skew', 'a skew of 0', ['maxSkew: 1', 'maxSkew: 0'], 'maxSkew'),
  deployment('spread-selector', 'no selector', [/ +labelSelector:\n.*\n/, ''], '- topologyKey'),
  deployment('spread-selector', 'an empty selector', ['{ app.kubernetes.io/component: application }', '{}'], 'labelSelector'),
  deployment('spread-selector', 'a selector for other Pods', ['component: application }', 'component: db }'], 'labelSelector'),
  deployment('spread-rollout', 'a hard spread with no matchLabelKeys', ['ScheduleAnyway', 'DoNotSchedule'], 'whenUnsatisfiable'),
  deployment('spread-zone', 'a soft zone beside the hostname', ['- topologyKey', `${ZONE}\n        - topologyKey`], 'topologySpreadConstraints'),
];

const HARD = ['ScheduleAnyway', 'DoNotSchedule'];
const STATEFUL = ['kind: Deployment', 'kind: StatefulSet', 'appName }}', 'appName | trunc 52 }}'];
const HOOK = `apiVersion: batch/v1
kind: Job
metadata: { name: migrate, annotations: { helm.sh/hook: pre-upgrade } }
spec: { template: { spec: { restartPolicy: Never, containers: [{ name: job, image: {{ .Values.epinio.imageURL }} }] } } }`;
const ENV_SECRET = `apiVersion: v1
kind: Secret
metadata: { name: env }
data:
  {{- range .Values.epinio.env }}
  {{ .name }}: {{ b64enc .value | quote }}
  {{- end }}`;
const HPA = autoscaler(1);
const SUBCHART = {
  'charts/db/Chart.yaml': 'apiVersion: v2\nname: db\nversion: 1.0.0',
  'charts/db/templates/a.yaml': CONFIG_MAP,
};

// biome-ignore format: a table
export const VARIANTS = [
  { title: 'a StatefulSet', edits: { [DEPLOYMENT]: STATEFUL } },
  { title: 'a StatefulSet with a hard spread', edits: { [DEPLOYMENT]: [...STATEFUL, ...HARD] } },
  { title: 'a hard spread with matchLabelKeys', edits: { [DEPLOYMENT]: [...HARD, 'maxSkew: 1', 'maxSkew: 1\n          minDomains: 2\n          matchLabelKeys: [pod-template-hash]'] } },
  { title: 'an Argo Rollout', edits: { [DEPLOYMENT]: ['apps/v1', 'argoproj.io/v1alpha1', 'kind: Deployment', 'kind: Rollout'] } },
  { title: 'Gateway API', edits: { [INGRESS]: HTTP_ROUTE } },
  { title: 'a Traefik IngressRoute', edits: { [INGRESS]: INGRESS_ROUTE } },
  { title: 'a path that leads to a shared Service', edits: { [INGRESS]: ['paths:\n', 'paths:\n          - { path: /oauth2, pathType: Prefix, backend: { service: { name: proxy, port: { number: 80 } } } }\n'] } },
  { title: 'a worker', edits: { [INGRESS]: null, [SERVICE]: null }, warnings: ['route', 'service'] },
  { title: 'a worker that a setting exposes', edits: { [INGRESS]: onlyIfSet(GOOD[INGRESS]), [SERVICE]: onlyIfSet(GOOD[SERVICE]) }, ...SETTING({ type: 'bool' }) },
  { title: 'no created-by label', edits: { [DEPLOYMENT]: [line('app.kubernetes.io/created-by'), ''] } },
  { title: 'a volume for each configuration path', edits: { [DEPLOYMENT]: ['range .Values.epinio.configurations }}', 'range .Values.epinio.configpaths }}{{ with .name }}', '{{ . }} }\n', '{{ . }} }{{ end }}\n'] } },
  { title: 'a setting as a limit', edits: { [DEPLOYMENT]: ['ports:', 'resources: { requests: { memory: 64Mi }, limits: { memory: {{ (.Values.userConfig).size | default 128 }}Mi } }\n          ports:'] }, ...SETTING({ type: 'integer' }) },
  { title: 'a large file that compresses well', edits: { 'words.txt': 'word '.repeat(400_000) } },
  { title: 'a migration hook', edits: { 'templates/a-job.yaml': HOOK } },
  { title: 'an autoscaler', edits: { [EXTRA]: HPA, [DEPLOYMENT]: [line('replicas:'), ''] } },
  { title: 'the environment in a Secret', edits: { [EXTRA]: ENV_SECRET, [DEPLOYMENT]: [/env:[\s\S]*?end }}/, 'envFrom: [{ secretRef: { name: env } }]'] } },
  { title: 'a subchart', edits: { ...SUBCHART, 'Chart.yaml': `${GOOD['Chart.yaml']}dependencies: [{ name: db, version: 1.0.0 }]` } },
  { title: 'a random value', edits: { [DEPLOYMENT]: ['value: plain', 'value: x{{ randAlphaNum 8 }}'] } },
  { title: 'settings passed on whole', edits: { [DEPLOYMENT]: ['value: plain', 'value: {{ toJson .Values.userConfig | quote }}'] }, ...SETTING({ type: 'bool' }) },
  { title: "the AppChart's values", edits: { [DEPLOYMENT]: ['plain', '{{ required "" .Values.chartConfig.mode }}'] }, spec: { values: { mode: 'fast' } } },
  { title: 'Windows line ends', edits: Object.fromEntries(Object.entries(GOOD).map(([path, text]) => [path, text.replaceAll('\n', '\r\n')])) },
];
