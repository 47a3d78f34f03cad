# An identity for rollout, and for status with releases and health. It reads every Secret and Pod, so keep it away
# from pull requests. All that it can write in the cluster is one Lease; Epinio does the deploys.
#
# chartsync setup installs the same, for whatever namespace Epinio has. See docs/guides/set-up.md.
# Written by scripts/generate.js from src/commands/setup/identities.ts. Edit that.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: chartsync-rollout
  namespace: epinio
  labels:
    app.kubernetes.io/part-of: chartsync
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: chartsync-rollout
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
  # Whether the AppChart changes during a rollout.
  - apiGroups: [application.epinio.io]
    resources: [appcharts]
    verbs: [get]
  # Which apps are staging.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list]
  # The lock that keeps two rollouts apart.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [chartsync-rollout]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: chartsync-rollout
  namespace: epinio
  labels:
    app.kubernetes.io/part-of: chartsync
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: chartsync-rollout
subjects:
  - kind: ServiceAccount
    name: chartsync-rollout
    namespace: epinio
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chartsync-rollout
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
  # Each app, just before it is deployed.
  - apiGroups: [application.epinio.io]
    resources: [apps]
    verbs: [get]
  # Helm's releases, and the health of Pods.
  - apiGroups: ['']
    resources: [pods, secrets]
    verbs: [list]
  # Whether a deploy replaces Pods.
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: chartsync-rollout
  labels:
    app.kubernetes.io/part-of: chartsync
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: chartsync-rollout
subjects:
  - kind: ServiceAccount
    name: chartsync-rollout
    namespace: epinio
