# Generated from the types in crds/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fissiontenants.fission.io
spec:
  group: fission.io
  names:
    categories: []
    kind: FissionTenant
    plural: fissiontenants
    singular: fissiontenant
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.namespace
      name: Namespace
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Adds a namespace to an install that does not serve all.
        properties:
          spec:
            description: A namespace whose functions are served.
            properties:
              builderNamespace:
                description: "Stored, but not used: builds run in their Package's namespace."
                type: string
              functionNamespace:
                description: "Stored, but not used: pods run in their function's namespace."
                type: string
              namespace:
                description: The namespace. It need not exist yet.
                pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                type: string
            required:
            - namespace
            type: object
          status:
            nullable: true
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
            type: object
        required:
        - spec
        title: FissionTenant
        type: object
    served: true
    storage: true
    subresources:
      status: {}
