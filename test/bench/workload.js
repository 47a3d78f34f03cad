import pLimit from 'p-limit';
import { EPINIO_API } from '../support/installation.js';

export const range = (amount) => Array.from({ length: amount }, (_, index) => index);
export const chartName = (index) => `chart-${index}`;

const HELPERS = `{{- define "labels" -}}
app.kubernetes.io/managed-by: epinio
app.kubernetes.io/part-of: {{ .Release.Namespace | quote }}
app.kubernetes.io/name: {{ .Values.epinio.appName | quote }}
app.kubernetes.io/component: application
{{- end }}
`;

const DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Values.epinio.appName }}
spec:
  replicas: {{ .Values.epinio.replicaCount }}
  selector:
    matchLabels: {{- include "labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "labels" . | nindent 8 }}
    spec:
      containers:
        - name: app
          image: {{ .Values.epinio.imageURL }}
          env: {{- toYaml .Values.epinio.env | nindent 12 }}
`;

const SERVICE = `apiVersion: v1
kind: Service
metadata:
  name: {{ .Values.epinio.appName }}
spec:
  selector: {{- include "labels" . | nindent 4 }}
  ports:
    - port: {{ .Values.port }}
`;

/** Small charts of five files and a spec, no two alike, for `writeTree`. `extra(index)` adds files to one. */
export function smallCharts(amount, extra = () => ({})) {
  const files = range(amount).flatMap((index) => {
    const name = chartName(index);
    return Object.entries({
      'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: 1.0.0\ndescription: Chart ${index}\n`,
      'values.yaml': `port: ${8000 + index}\n`,
      'templates/_helpers.tpl': HELPERS,
      'templates/deployment.yaml': DEPLOYMENT,
      'templates/service.yaml': SERVICE,
      'appchart.yaml': `apiVersion: application.epinio.io/v1\nkind: AppChart\nmetadata:\n  name: ${name}\nspec:\n  description: Chart ${index}\n`,
      ...extra(index),
    }).map(([path, content]) => [`charts/${name}/${path}`, content]);
  });
  return Object.fromEntries(files);
}

/** Spreads apps over the charts in turn. Gives them as they were made. */
export async function createApps({ cluster }, amount, charts, settingsOf = () => ({})) {
  await cluster.createNamespace('workspace');
  return pLimit(8).map(range(amount), async (index) => {
    const name = `app-${index}`;
    const spec = {
      origin: {},
      chartname: chartName(index % charts),
      routes: [`${name}.example.com`],
      settings: settingsOf(index),
    };
    const app = { apiVersion: 'application.epinio.io/v1', kind: 'App', metadata: { name }, spec };
    await cluster.api('POST', `${EPINIO_API}/namespaces/workspace/apps`, app);
    return { name, ...spec };
  });
}
