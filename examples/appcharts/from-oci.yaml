# Needs Epinio 1.14.3 or later. Epinio pulls anonymously from any registry but its own.
apiVersion: application.epinio.io/v1
kind: AppChart
metadata:
  name: from-oci
spec:
  shortDescription: Chart in an OCI registry
  description: An external chart, from a public OCI registry
  helmRepo: oci://registry.example.com/charts
  helmChart: stateful-app:3.0.2
