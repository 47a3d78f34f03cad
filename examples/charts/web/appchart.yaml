apiVersion: application.epinio.io/v1
kind: AppChart
metadata:
  name: web
spec:
  shortDescription: Web application
  description: A web application whose instances prefer different nodes
  # What developers may set on their app. The chart finds it, typed, under userConfig.
  settings:
    appListeningPort:
      type: integer
      minimum: "1"
      maximum: "65535"
    healthPath:
      type: string
    memoryMiB:
      type: integer
      minimum: "64"
      maximum: "8192"
  # What the operator fixes for all apps. The chart finds it, as strings, under chartConfig.
  values:
    defaultMemoryMiB: "512"
