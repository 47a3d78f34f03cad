# The fields of Epinio's AppChart. The API server prunes any other, as it does with Epinio's own CRD.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: appcharts.application.epinio.io
spec:
  group: application.epinio.io
  scope: Namespaced
  names: { kind: AppChart, plural: appcharts }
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
              properties:
                shortDescription: { type: string }
                description: { type: string }
                helmRepo: { type: string }
                helmChart: { type: string }
                values: { type: object, additionalProperties: { type: string } }
                settings:
                  type: object
                  additionalProperties:
                    type: object
                    required: [type]
                    properties:
                      type: { type: string }
                      minimum: { type: string }
                      maximum: { type: string }
                      enum: { type: array, items: { type: string } }
