{{- define "name" }}{{ printf "r%.21s-%s" . (sha1sum .) | replace "." "" }}{{ end }}

{{- define "labels" -}}
app.kubernetes.io/name: {{ quote .Values.epinio.appName }}
app.kubernetes.io/part-of: {{ quote .Release.Namespace }}
app.kubernetes.io/component: application
{{- end }}
