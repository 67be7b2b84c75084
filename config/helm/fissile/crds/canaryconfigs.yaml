# Generated from the types in crds/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: canaryconfigs.fission.io
spec:
  group: fission.io
  names:
    categories:
    - fission
    kind: CanaryConfig
    plural: canaryconfigs
    singular: canaryconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.trigger
      name: Trigger
      type: string
    - jsonPath: .status.status
      name: Status
      type: string
    - jsonPath: .status.weight
      name: Weight
      type: integer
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
        description: Moves a route to a new function step by step.
        properties:
          spec:
            description: Which route moves to which function, how fast, and when to turn back.
            properties:
              duration:
                description: Time between steps, such as 2m.
                type: string
              failureType:
                description: "\"status-code\", or empty."
                type: string
              failurethreshold:
                description: The highest percentage of the new function's calls that may answer 400 or above.
                format: int32
                type: integer
              newfunction:
                description: The Function, or with an alias the version, that gains weight.
                type: string
              oldfunction:
                description: The Function or version that loses weight, and gets it all back on failure.
                type: string
              trigger:
                description: An HTTPTrigger with function-weights, or one that calls an alias.
                type: string
              weightincrement:
                description: Percentage points to move at each step.
                format: int32
                type: integer
            required:
            - newfunction
            - oldfunction
            - trigger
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
              status:
                description: pending, succeeded, failed or aborted.
                type: string
              weight:
                description: The new function's share of the calls, in percent.
                format: int32
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: CanaryConfig
        type: object
    served: true
    storage: true
    subresources:
      status: {}
