# Without the version, each deploy would take the newest chart.
apiVersion: application.epinio.io/v1
kind: AppChart
metadata:
  name: from-helm-repo
spec:
  shortDescription: Chart in a Helm repository
  description: An external chart, from a repository with an index.yaml
  helmRepo: https://charts.example.com
  helmChart: worker:2.1.0
