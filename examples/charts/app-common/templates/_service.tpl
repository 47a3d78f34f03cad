{{- define "app-common.service" -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "app-common.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "app-common.labels" . | nindent 4 }}
  annotations: {{- include "app-common.annotations" . | nindent 4 }}
spec:
  selector:
    {{- include "app-common.selectorLabels" . | nindent 4 }}
    app.kubernetes.io/component: application
  ports:
    - name: http
      port: 8080
      targetPort: {{ include "app-common.port" . }}
{{- end }}
