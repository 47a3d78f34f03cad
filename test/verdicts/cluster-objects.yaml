# What the harness's cluster has besides Kubernetes and Epinio.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: certificates.cert-manager.io
spec:
  group: cert-manager.io
  scope: Namespaced
  names: { kind: Certificate, plural: certificates }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [issuerRef, secretName]
              properties:
                secretName: { type: string }
                dnsNames: { type: array, items: { type: string } }
                privateKey:
                  type: object
                  properties:
                    algorithm: { type: string, enum: [RSA, ECDSA, Ed25519] }
                    size: { type: integer }
                issuerRef:
                  type: object
                  required: [name]
                  properties:
                    name: { type: string }
                    kind: { type: string }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.messaging.example.com
spec:
  group: messaging.example.com
  scope: Namespaced
  names: { kind: Queue, plural: queues }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [engine]
              properties:
                engine:
                  type: string
                  enum: [classic, stream]
                  x-kubernetes-validations: [{ rule: self == oldSelf, message: the engine cannot change }]
                partitions:
                  type: integer
                  maximum: 64
                  x-kubernetes-validations: [{ rule: self >= oldSelf, message: partitions cannot be removed }]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: important
value: 1000
preemptionPolicy: Never
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: own-images
spec:
  matchConstraints:
    resourceRules: [{ apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods] }]
  validations:
    - expression: (object.spec.containers + object.spec.?initContainers.orValue([])).all(c, c.image.startsWith('images.example.com/'))
      message: images must come from images.example.com
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: own-images
spec:
  policyName: own-images
  validationActions: [Deny]
  matchResources: { namespaceSelector: { matchLabels: { policies: "on" } } }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: inner-services
spec:
  matchConstraints:
    resourceRules: [{ apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [services] }]
  validations:
    - expression: object.spec.type == 'ClusterIP'
      message: a Service must be a ClusterIP
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: inner-services
spec:
  policyName: inner-services
  validationActions: [Deny]
  matchResources: { namespaceSelector: { matchLabels: { policies: "on" } } }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: owned-pods
spec:
  matchConstraints:
    resourceRules: [{ apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods] }]
  validations:
    - expression: object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false))
      message: a Pod needs a controller
    - expression: >-
        ['pod-template-hash', 'controller-revision-hash', 'batch.kubernetes.io/job-name'].exists(key, key in object.metadata.?labels.orValue({}))
      message: a Pod needs the label of its controller
    - expression: object.spec.containers.all(c, !c.?env.orValue([]).exists(e, e.name == 'QUEUE' && e.value == 'wiki'))
      message: the queue wiki is reserved
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: owned-pods
spec:
  policyName: owned-pods
  validationActions: [Deny]
  matchResources: { namespaceSelector: { matchLabels: { owners: needed } } }
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: late
provisioner: disks.example.com
volumeBindingMode: WaitForFirstConsumer
