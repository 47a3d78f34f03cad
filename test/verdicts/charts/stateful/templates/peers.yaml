apiVersion: v1
kind: Service
metadata:
  name: {{ include "name" . }}-peers
spec:
  clusterIP: None
  selector:
    {{- include "selector" . | nindent 4 }}
  ports:
    - name: peers
      port: 7000
