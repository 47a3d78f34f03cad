apiVersion: v1
kind: Service
metadata:
  name: {{ include "name" .Values.epinio.appName }}
spec:
  selector:
    {{- include "labels" . | nindent 4 }}
  ports:
    - port: 80
      targetPort: http
