# An identity for chartsync plan and import. It can write nothing in the cluster, but registry-creds, which it reads,
# can push to the registry. See docs/reference/targets.md.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: chartsync-plan
  namespace: epinio
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: chartsync-plan
  namespace: epinio
rules:
  - apiGroups: [application.epinio.io]
    resources: [appcharts]
    verbs: [list]
  # The registry's address and credentials. If Epinio has a containerregistry.certificateSecret, add its name.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [registry-creds]
    verbs: [get]
  # Optional: Epinio's version, and the name of its registry's certificate.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [epinio-server]
    verbs: [get]
  # The last three rules are for the tunnel to the bundled registry. Drop them if the registry is external, if you
  # give --registry-endpoint, or if chartsync runs in this cluster.
  - apiGroups: [""]
    resources: [services]
    resourceNames: [registry]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  # A WebSocket port-forward needs get, and from Kubernetes 1.35 also create.
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: chartsync-plan
  namespace: epinio
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: chartsync-plan
subjects:
  - kind: ServiceAccount
    name: chartsync-plan
    namespace: epinio
---
# Apps of every namespace can use an AppChart.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chartsync-plan
rules:
  - apiGroups: [application.epinio.io]
    resources: [apps]
    verbs: [list]
  # The evidence level cluster. A Service tells the chart version that its app last deployed, and unlike a Deployment,
  # a Pod or a Secret it does not hold the app's environment.
  - apiGroups: [""]
    resources: [services]
    verbs: [list]
  # Optional: whether what new Pods need is there.
  - apiGroups: ["", storage.k8s.io]
    resources: [namespaces, nodes, storageclasses]
    verbs: [list]
  - apiGroups: ["", node.k8s.io, scheduling.k8s.io, storage.k8s.io]
    resources: [serviceaccounts, persistentvolumeclaims, runtimeclasses, priorityclasses, storageclasses]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: chartsync-plan
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: chartsync-plan
subjects:
  - kind: ServiceAccount
    name: chartsync-plan
    namespace: epinio
