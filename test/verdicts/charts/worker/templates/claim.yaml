apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "name" . }}-data
spec:
  storageClassName: standard
  accessModes:
    - ReadWriteOnce
  resources:
    requests:
      storage: 2Gi
