# The fields of Epinio's App that the tests use.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apps.application.epinio.io
spec:
  group: application.epinio.io
  scope: Namespaced
  names: { kind: App, plural: apps }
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
              required: [origin]
              properties:
                chartname: { type: string }
                imageurl: { type: string }
                stageid: { type: string }
                origin: { type: object, x-kubernetes-preserve-unknown-fields: true }
                routes: { type: array, items: { type: string } }
                settings: { type: object, additionalProperties: { type: string } }
