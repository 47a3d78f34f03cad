apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "name" . }}-config
data:
  level: {{ .Values.logLevel }}
  workers: {{ .Values.userConfig.size | default 2 | quote }}
