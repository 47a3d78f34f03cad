# Epinio sets these at each deploy. The placeholders let `helm lint` and `helm template` run without it.
epinio:
  appName: example
  imageURL: registry.example.com/apps/example
  replicaCount: 1

global:
  scheduling:
    # Soft, so that no Pod stays Pending. On nodes with no zone label, a zone spread would cancel the hostname spread.
    spread:
      enabled: true
      hostname: ScheduleAnyway
      zone: ""
      maxSkew: 1

app:
  port: 8080
  resources: {}
  nodeSelector: {}
  affinity: {}
  tolerations: []
  # Overrides global.scheduling.spread, field by field.
  spread: {}
  # Replaces the spread altogether.
  topologySpreadConstraints: []
