# An identity for plans at the evidence level dry-run. Apply plan.yaml first, whose roles it also gets.
# It reads every Secret, and with them every app's environment: keep it away from pull requests. See docs/reference/impact.md.
#
# RBAC has no verb for dry runs, so the role below could really write. This policy is what stops it, and it comes first
# so that the rights never exist without it. It needs Kubernetes 1.30; on an older cluster, do not apply this file.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: chartsync-dry-run
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*/*"]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: is-chartsync-dry-run
      expression: request.userInfo.username == "system:serviceaccount:epinio:chartsync-dry-run"
  validations:
    - expression: has(request.dryRun) && request.dryRun
      message: chartsync-dry-run may only send dry runs
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: chartsync-dry-run
spec:
  policyName: chartsync-dry-run
  validationActions: [Deny]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: chartsync-dry-run
  namespace: epinio
---
# Add the custom resources that your charts use; any other is reported as not checked. Never add the group "*" or
# admissionregistration.k8s.io: no policy applies to changes of policies, so the identity could remove its own.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: chartsync-dry-run
rules:
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims, pods, secrets, serviceaccounts, services]
    verbs: [get, list, create, patch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings, clusterroles, clusterrolebindings]
    verbs: [get, list, create, patch]
  - apiGroups:
      - apps
      - autoscaling
      - batch
      - networking.k8s.io
      - policy
      - cert-manager.io
      - gateway.networking.k8s.io
      - keda.sh
      - monitoring.coreos.com
      - traefik.io
    resources: ["*"]
    verbs: [get, list, create, patch]
  # For quotas, for what new Pods need, and for lookup.
  - apiGroups: ["", node.k8s.io, scheduling.k8s.io, storage.k8s.io]
    resources: [limitranges, namespaces, nodes, resourcequotas, runtimeclasses, priorityclasses, storageclasses]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: chartsync-dry-run
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: chartsync-dry-run
subjects:
  - kind: ServiceAccount
    name: chartsync-dry-run
    namespace: epinio
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: chartsync-dry-run-plan
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: chartsync-plan
subjects:
  - kind: ServiceAccount
    name: chartsync-dry-run
    namespace: epinio
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: chartsync-dry-run-plan
  namespace: epinio
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: chartsync-plan
subjects:
  - kind: ServiceAccount
    name: chartsync-dry-run
    namespace: epinio
