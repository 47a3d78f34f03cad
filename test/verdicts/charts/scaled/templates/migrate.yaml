apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "name" . }}-migrate
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: images.example.com/tools/migrate:4
          args: [up]
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- include "confined" . | nindent 12 }}
