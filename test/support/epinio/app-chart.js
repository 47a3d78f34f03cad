const HELPERS = `
{{- define "selector" }}
app.kubernetes.io/name: {{ .Values.epinio.appName | quote }}
app.kubernetes.io/part-of: {{ .Release.Namespace | quote }}
app.kubernetes.io/component: application
{{- end }}`;

const DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "selector" . | nindent 4 }}
spec:
  replicas: {{ .Values.epinio.replicaCount }}
  selector:
    matchLabels: {{- include "selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "selector" . | nindent 8 }}
        app.kubernetes.io/managed-by: epinio
        epinio.io/app-container: app
        epinio.io/stage-id: {{ .Values.epinio.stageID | quote }}
        helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
      annotations:
        epinio.io/created-by: {{ .Values.epinio.username | quote }}
        epinio.io/start: {{ .Values.epinio.start | default "" | quote }}
    spec:
      containers:
        - name: app
          image: {{ .Values.epinio.imageURL | quote }}
          ports:
            - containerPort: 8080
          env:
            - name: PORT
              value: "8080"
            {{- range .Values.epinio.env }}
            - name: {{ .name | quote }}
              value: {{ .value | quote }}
            {{- end }}
          volumeMounts:
            {{- range .Values.epinio.configpaths }}
            - name: {{ .name | quote }}
              mountPath: /configurations/{{ .path }}
            {{- end }}
      volumes:
        {{- range .Values.epinio.configurations }}
        - name: {{ . | quote }}
          secret:
            secretName: {{ . | quote }}
        {{- end }}
`;

const SERVICE = `apiVersion: v1
kind: Service
metadata:
  name: r{{ .Release.Name }}
  labels: {{- include "selector" . | nindent 4 }}
spec:
  selector: {{- include "selector" . | nindent 4 }}
  ports:
    - port: 8080
`;

const INGRESS = `{{- range .Values.epinio.routes }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: r{{ printf "%s %s" $.Release.Name .id | sha1sum }}
  labels: {{- include "selector" $ | nindent 4 }}
spec:
  {{- with $.Values.epinio.ingress }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  tls:
    - hosts: [{{ .domain | quote }}]
      secretName: {{ .secret | default "default-tls" | quote }}
  rules:
    - host: {{ .domain | quote }}
      http:
        paths:
          - path: {{ .path | quote }}
            pathType: ImplementationSpecific
            backend:
              service:
                name: r{{ $.Release.Name }}
                port:
                  number: 8080
{{- end }}
`;

/** A small application chart as `{ path: text }`. Its Pods have the label `helm.sh/chart: NAME-VERSION`. */
export function applicationChart(name, version = '1.0.0', files = {}) {
  return {
    'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: ${version}\n`,
    'templates/_helpers.tpl': HELPERS,
    'templates/deployment.yaml': DEPLOYMENT,
    'templates/service.yaml': SERVICE,
    'templates/ingress.yaml': INGRESS,
    ...files,
  };
}
