# An identity for apply and watch. It reads the registry's login, so keep it away from pull requests.
#
# chartsync setup installs the same, for whatever namespace Epinio has. See docs/guides/set-up.md.
# Written by scripts/generate.js from src/commands/setup/identities.ts. Edit that.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: chartsync-apply
  namespace: epinio
  labels:
    app.kubernetes.io/part-of: chartsync
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: chartsync-apply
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
  # What an apply writes.
  - apiGroups: [application.epinio.io]
    resources: [appcharts]
    verbs: [get, create, update, delete]
  # The registry's login. If Epinio has a containerregistry.certificateSecret, its name belongs here too.
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [registry-creds]
    verbs: [get]
  # The lock that keeps two applies apart.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [chartsync]
    verbs: [get, create, update]
  # An Event on each AppChart that changes.
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
  # The last three rules are for the tunnel to Epinio's bundled registry.
  - apiGroups: ['']
    resources: [services]
    resourceNames: [registry]
    verbs: [get]
  # The registry's Pods.
  - apiGroups: ['']
    resources: [pods]
    verbs: [list]
  # A port-forward needs get, and from Kubernetes 1.35 also create.
  - apiGroups: ['']
    resources: [pods/portforward]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: chartsync-apply
  namespace: epinio
  labels:
    app.kubernetes.io/part-of: chartsync
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: chartsync-apply
subjects:
  - kind: ServiceAccount
    name: chartsync-apply
    namespace: epinio
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chartsync-apply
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
  name: chartsync-apply
  labels:
    app.kubernetes.io/part-of: chartsync
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: chartsync-apply
subjects:
  - kind: ServiceAccount
    name: chartsync-apply
    namespace: epinio
