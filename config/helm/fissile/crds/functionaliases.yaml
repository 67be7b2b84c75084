# Generated from the types in crds/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: functionaliases.fission.io
spec:
  group: fission.io
  names:
    categories:
    - fission
    kind: FunctionAlias
    plural: functionaliases
    singular: functionalias
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.functionName
      name: Function
      type: string
    - jsonPath: .status.resolvedVersion
      name: Version
      type: string
    - jsonPath: .status.weight
      name: Weight
      type: integer
    - jsonPath: .status.secondaryVersion
      name: Secondary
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
        description: A name for a version of a function, which can be moved.
        properties:
          spec:
            description: >-
              Where the alias should lead. Calls follow its status, which changes once the
              new version has loaded.
            properties:
              functionName:
                type: string
              packageDigest:
                description: "In place of version: the newest version with this digest."
                type: string
              secondaryVersion:
                description: The version that gets the other calls.
                type: string
              version:
                description: The whole name of a FunctionVersion.
                type: string
              weight:
                description: The percentage of the calls that the primary version gets. Default 100.
                format: int32
                nullable: true
                type: integer
            required:
            - functionName
            type: object
          status:
            nullable: true
            properties:
              canary:
                description: What a canary has put in the place of the spec, until the alias is edited.
                nullable: true
                properties:
                  name:
                    description: The CanaryConfig.
                    type: string
                  newVersion:
                    type: string
                  oldVersion:
                    type: string
                  replaces:
                    description: Which edit of the alias it replaces.
                    type: string
                  weight:
                    description: The new version's percentage.
                    format: int32
                    type: integer
                type: object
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
              history:
                description: The last ten former primary versions, newest last.
                items:
                  properties:
                    packageDigest:
                      type: string
                    switchedAt:
                      description: >-
                        Time is a wrapper around time.Time which supports correct marshaling to YAML
                        and JSON.  Wrappers are provided for many of the factory methods that the time
                        package offers.
                      format: date-time
                      nullable: true
                      type: string
                    version:
                      type: string
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
              pendingVersions:
                additionalProperties:
                  format: int64
                  minimum: 0.0
                  type: integer
                description: >-
                  The versions that are being loaded before they get calls, each with the pods
                  that it should have.
                type: object
              resolvedVersion:
                description: The primary version that calls reach.
                type: string
              secondaryVersion:
                description: The version that the other calls reach.
                type: string
              weight:
                description: The primary version's percentage, while the calls are split.
                format: int32
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: FunctionAlias
        type: object
    served: true
    storage: true
    subresources:
      status: {}
