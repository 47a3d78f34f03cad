port: 8080
logLevel: info
storage: 1Gi
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 256Mi
userConfig: {}
chartConfig: {}
