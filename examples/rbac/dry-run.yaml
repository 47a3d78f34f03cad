# An identity for plans at the evidence level dry-run. It reads every Secret, so keep it away from pull requests.
#
# RBAC has no verb for dry runs, so the last ClusterRole could really write, and only the policy would stop it. A cluster
# can refuse the policy and take the rest. So this file does not bind that role, and by itself gives the level releases.
# "chartsync setup --identity dry-run" binds it once it has seen the policy in force.
#
# chartsync setup installs the same, for whatever namespace Epinio has. See docs/guides/set-up.md.
# Written by scripts/generate.js from src/commands/setup/identities.ts. Edit that.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: chartsync-dry-run
  labels:
    app.kubernetes.io/part-of: chartsync
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups:
          - '*'
        apiVersions:
          - '*'
        resources:
          - '*/*'
        scope: '*'
        operations:
          - CREATE
          - UPDATE
          - DELETE
  matchConditions:
    - name: identity-or-probe
      expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:chartsync-dry-run$') || (request.resource.resource == 'configmaps' && has(request.name) && request.name == 'chartsync-dry-run-probe')
  validations:
    - expression: '!(request.resource.resource == ''configmaps'' && has(request.name) && request.name == ''chartsync-dry-run-probe'')'
      message: this name is kept for testing that the policy chartsync-dry-run is in force
      reason: Forbidden
    - expression: has(request.dryRun) && request.dryRun
      message: chartsync-dry-run may only send dry runs
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: chartsync-dry-run
  labels:
    app.kubernetes.io/part-of: chartsync
spec:
  policyName: chartsync-dry-run
  validationActions:
    - Deny
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: chartsync-dry-run
  namespace: epinio
  labels:
    app.kubernetes.io/part-of: chartsync
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: chartsync-dry-run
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
  name: chartsync-dry-run
  namespace: epinio
  labels:
    app.kubernetes.io/part-of: chartsync
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: chartsync-dry-run
subjects:
  - kind: ServiceAccount
    name: chartsync-dry-run
    namespace: epinio
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chartsync-dry-run-reads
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
  # Helm's releases, and the objects that charts have deployed.
  - apiGroups: ['']
    resources: [configmaps, persistentvolumeclaims, pods, secrets, serviceaccounts, services]
    verbs: [get, list]
  # The same for the rights that charts give their apps.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [get, list]
  # The same for workloads, routes and common custom resources.
  - apiGroups: [apps, autoscaling, batch, networking.k8s.io, policy, cert-manager.io, gateway.networking.k8s.io, keda.sh, monitoring.coreos.com, traefik.io]
    resources: ['*']
    verbs: [get, list]
  # For lookup in templates.
  - apiGroups: ['']
    resources: [limitranges, namespaces, nodes, resourcequotas]
    verbs: [get]
  # The same for runtime classes.
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  # The same for priority classes.
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: chartsync-dry-run-reads
  labels:
    app.kubernetes.io/part-of: chartsync
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: chartsync-dry-run-reads
subjects:
  - kind: ServiceAccount
    name: chartsync-dry-run
    namespace: epinio
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chartsync-dry-run
  labels:
    app.kubernetes.io/part-of: chartsync
rules:
  # Dry runs of what charts render.
  - apiGroups: ['']
    resources: [configmaps, persistentvolumeclaims, pods, secrets, serviceaccounts, services]
    verbs: [create, patch]
  # The same for the rights that charts give their apps.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [create, patch]
  # The same for workloads, routes and common custom resources.
  - apiGroups: [apps, autoscaling, batch, networking.k8s.io, policy, cert-manager.io, gateway.networking.k8s.io, keda.sh, monitoring.coreos.com, traefik.io]
    resources: ['*']
    verbs: [create, patch]
