{{- define "app-common.deployment" -}}
{{- $epinio := .Values.epinio -}}
{{- $app := .Values.app | default dict -}}
{{- $port := include "app-common.port" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "app-common.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "app-common.labels" . | nindent 4 }}
  annotations: {{- include "app-common.annotations" . | nindent 4 }}
spec:
  replicas: {{ int $epinio.replicaCount }}
  selector:
    matchLabels: {{- include "app-common.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "app-common.podLabels" . | nindent 8 }}
      annotations: {{- include "app-common.podAnnotations" . | nindent 8 }}
    spec:
      {{- /* Epinio gives each namespace an account of the same name, which may pull from its registry. */}}
      serviceAccountName: {{ quote .Release.Namespace }}
      {{- with $app.podSecurityContext }}
      securityContext: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with include "app-common.appScheduling" . }}
      {{- nindent 6 . }}
      {{- end }}
      containers:
        - name: {{ include "app-common.name" . }}
          image: {{ quote $epinio.imageURL }}
          ports:
            - name: http
              containerPort: {{ $port }}
          env:
            {{- $names := list }}
            {{- range $epinio.env }}
            {{- $names = append $names .name }}
            - name: {{ quote .name }}
              value: {{ quote .value }}
            {{- end }}
            {{- if not (has "PORT" $names) }}
            - name: PORT
              value: {{ quote $port }}
            {{- end }}
          {{- range $field := list "resources" "securityContext" "startupProbe" "readinessProbe" "livenessProbe" }}
          {{- with get $app $field }}
          {{ $field }}: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- end }}
      {{- if $epinio.configurations }}
          volumeMounts:
            {{- range $epinio.configpaths | default $epinio.configurations }}
            {{- $mount := kindIs "map" . | ternary . (dict "name" . "path" .) }}
            - name: {{ include "app-common.resourceName" $mount.name }}
              mountPath: {{ print "/configurations/" $mount.path | quote }}
              readOnly: true
            {{- end }}
      volumes:
        {{- range $epinio.configurations }}
        - name: {{ include "app-common.resourceName" . }}
          secret:
            secretName: {{ quote . }}
        {{- end }}
      {{- end }}
{{- end }}
