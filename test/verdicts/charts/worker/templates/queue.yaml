apiVersion: v1
kind: Secret
metadata:
  name: {{ include "name" . }}-queue
  labels:
    {{- include "labels" . | nindent 4 }}
type: Opaque
data:
  address: {{ printf "amqp://%s" .Values.epinio.appName | b64enc }}
---
apiVersion: messaging.example.com/v1
kind: Queue
metadata:
  name: {{ include "name" . }}
spec:
  engine: classic
  partitions: 3
