# Epinio caches a tarball by its URL, so give each version a URL of its own.
apiVersion: application.epinio.io/v1
kind: AppChart
metadata:
  name: from-tarball
spec:
  shortDescription: Chart at a URL
  description: An external chart, from a link to its tarball
  helmChart: https://downloads.example.com/charts/static-site-1.4.0.tgz
