# An identity for chartsync rollout, and for status at the evidence level releases. Apply plan.yaml first, whose roles
# it also gets. It reads every Secret and Pod, and with them every app's environment: keep it away from pull requests.
# All that it can write in the cluster is one Lease; Epinio does the deploys. See docs/guides/roll-out.md.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: chartsync-rollout
  namespace: epinio
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: chartsync-rollout
  namespace: epinio
rules:
  - apiGroups: [application.epinio.io]
    resources: [appcharts]
    verbs: [get]
  # Which apps are staging.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [chartsync-rollout]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chartsync-rollout
rules:
  - apiGroups: [application.epinio.io]
    resources: [apps]
    verbs: [get]
  # Helm's releases, and the health of Pods.
  - apiGroups: [""]
    resources: [secrets, pods]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: chartsync-rollout
  namespace: epinio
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
kind: ClusterRoleBinding
metadata:
  name: chartsync-rollout
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: chartsync-rollout
subjects:
  - kind: ServiceAccount
    name: chartsync-rollout
    namespace: epinio
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: chartsync-rollout-plan
  namespace: epinio
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: chartsync-plan
subjects:
  - kind: ServiceAccount
    name: chartsync-rollout
    namespace: epinio
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: chartsync-rollout-plan
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: chartsync-plan
subjects:
  - kind: ServiceAccount
    name: chartsync-rollout
    namespace: epinio
