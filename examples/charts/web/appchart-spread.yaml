# A second AppChart of the same chart, for autoscaled clusters. With one node, an app's second instance stays Pending.
apiVersion: application.epinio.io/v1
kind: AppChart
metadata:
  name: web-spread
spec:
  shortDescription: Web application on two nodes or more
  description: A web application whose instances must run on different nodes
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
  values:
    defaultMemoryMiB: "512"
    spreadHostname: DoNotSchedule
    spreadMinDomains: "2"
    spreadNodeTaintsPolicy: Honor
