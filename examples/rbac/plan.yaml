# An identity for plan, status and import, which pull requests may have. It reads no Secret and writes nothing.
# It gets stored charts from the chart server, so that has to be installed.
#
# chartsync setup installs the same, for whatever namespace Epinio has. See docs/guides/set-up.md.
# Written by scripts/generate.js from src/commands/setup/identities.ts. Edit that.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: chartsync-plan
  namespace: epinio
  labels:
    app.kubernetes.io/part-of: chartsync
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: chartsync-plan
  namespace: epinio
  labels:
    app.kubernetes.io/part-of: chartsync
rules:
  # The AppCharts that are live.
  - apiGroups: [application.epinio.io]
    resources: [appcharts]
    verbs: [list]
  # Epinio's version and settings.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [epinio-server]
    verbs: [get]
  # Stored charts and the registry's address, from the chart server.
  - apiGroups: ['']
    resources: [services/proxy]
    resourceNames: [chartsync-server:80]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: chartsync-plan
  namespace: epinio
  labels:
    app.kubernetes.io/part-of: chartsync
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: chartsync-plan
subjects:
  - kind: ServiceAccount
    name: chartsync-plan
    namespace: epinio
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chartsync-plan
  labels:
    app.kubernetes.io/part-of: chartsync
rules:
  # Apps of every namespace can use an AppChart.
  - apiGroups: [application.epinio.io]
    resources: [apps]
    verbs: [list]
  # A Service tells the chart version that its app last deployed, and holds none of the app's environment.
  - apiGroups: ['']
    resources: [services]
    verbs: [list]
  # Whether new Pods have room.
  - apiGroups: ['']
    resources: [limitranges, namespaces, nodes, persistentvolumes, resourcequotas]
    verbs: [list]
  # Whether what new Pods need is there.
  - apiGroups: ['']
    resources: [persistentvolumeclaims, serviceaccounts]
    verbs: [get]
  # The same for storage classes.
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list]
  # The same for runtime classes.
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get]
  # The same for priority classes.
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: chartsync-plan
  labels:
    app.kubernetes.io/part-of: chartsync
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: chartsync-plan
subjects:
  - kind: ServiceAccount
    name: chartsync-plan
    namespace: epinio
