{{/*
Any text as a distinct, valid name of at most 63 characters. Epinio's standard chart arrives at the same names, so
an app that changes charts keeps its Service address and its certificates.
*/}}
{{- define "app-common.resourceName" -}}
{{- printf "r%.21s-%s" (regexReplaceAll "[^a-z0-9-]" . "") (sha1sum .) -}}
{{- end }}

{{/* Any text as a valid label value. Different texts can give the same value. */}}
{{- define "app-common.labelValue" -}}
{{- regexReplaceAll "[^A-Za-z0-9._-]" . "_" | trimAll "._-" | trunc 63 | trimAll "._-" -}}
{{- end }}

{{/* The name of the Deployment, its container and the Service. */}}
{{- define "app-common.name" -}}
{{- include "app-common.resourceName" (toString .Values.epinio.appName) -}}
{{- end }}

{{/* The port that the app listens on. */}}
{{- define "app-common.port" -}}
{{- (.Values.userConfig).appListeningPort | default (.Values.app).port | default 8080 | int -}}
{{- end }}

{{/* A Deployment's selector cannot change, so this stays equal to the standard chart's. */}}
{{- define "app-common.selectorLabels" -}}
{{- $name := toString (required "epinio.appName is missing" .Values.epinio.appName) -}}
{{- if gt (len $name) 63 -}}
  {{- fail "epinio.appName is longer than 63 characters, so Epinio could not find its Pods by label; shorten it" -}}
{{- end -}}
app.kubernetes.io/name: {{ quote $name }}
{{- end }}

{{/* For every object. Epinio finds Pods and Ingresses by the first three. */}}
{{- define "app-common.labels" -}}
{{ include "app-common.selectorLabels" . }}
app.kubernetes.io/component: application
app.kubernetes.io/part-of: {{ quote .Release.Namespace }}
app.kubernetes.io/managed-by: epinio
app.kubernetes.io/created-by: {{ include "app-common.labelValue" (.Values.epinio.username | default "") | quote }}
helm.sh/chart: {{ include "app-common.labelValue" (print .Chart.Name "-" .Chart.Version) | quote }}
{{- end }}

{{/* For every object. Epinio reads the user from here, since a label cannot hold an e-mail address. */}}
{{- define "app-common.annotations" -}}
epinio.io/created-by: {{ .Values.epinio.username | default "" | quote }}
{{- end }}

{{- define "app-common.podLabels" -}}
{{ include "app-common.labels" . }}
epinio.io/app-container: {{ include "app-common.name" . }}
epinio.io/stage-id: {{ .Values.epinio.stageID | default "" | quote }}
{{- end }}

{{/* A new `start` is what makes `epinio app restart` replace the Pods. */}}
{{- define "app-common.podAnnotations" -}}
{{ include "app-common.annotations" . }}
app.kubernetes.io/name: {{ quote .Values.epinio.appName }}
{{- if .Values.epinio.start }}
epinio.io/start: {{ int64 .Values.epinio.start | quote }}
{{- end }}
{{- end }}
