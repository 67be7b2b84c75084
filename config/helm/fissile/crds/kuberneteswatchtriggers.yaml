# Generated from the types in crds/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kuberneteswatchtriggers.fission.io
spec:
  group: fission.io
  names:
    categories:
    - fission
    kind: KubernetesWatchTrigger
    plural: kuberneteswatchtriggers
    singular: kuberneteswatchtrigger
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .spec.functionref.name
      name: Function
      type: string
    - jsonPath: .status.lastDelivery
      name: Last
      type: date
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
        description: Calls a function when Kubernetes objects change.
        properties:
          spec:
            description: Which objects' changes reach which function.
            properties:
              functionref:
                description: The function that a trigger calls, in the trigger's namespace.
                properties:
                  alias:
                    description: An alias of the function, to call in place of its present spec.
                    type: string
                  functionweights:
                    additionalProperties:
                      format: int32
                      type: integer
                    description: Each Function's share of the calls, with type "function-weights".
                    nullable: true
                    type: object
                  name:
                    description: The Function, with type "name".
                    type: string
                  type:
                    description: "\"name\", or on an HTTPTrigger \"function-weights\"."
                    type: string
                  version:
                    description: >-
                      The whole name of a version of the function, to call in place of its present
                      spec.
                    type: string
                type: object
              labelselector:
                additionalProperties:
                  type: string
                description: Labels that an object must have.
                nullable: true
                type: object
              maxRetries:
                description: >-
                  Attempts after the first, when an event's call fails. 0 calls it once. Default
                  7.
                format: int32
                nullable: true
                type: integer
              namespace:
                description: Empty, or the trigger's own namespace.
                type: string
              type:
                description: A namespaced kind, its plural, or plural.group, in any letter case.
                type: string
            required:
            - functionref
            - type
            type: object
          status:
            nullable: true
            properties:
              backlog:
                description: Events that wait for delivery.
                format: int64
                minimum: 0.0
                nullable: true
                type: integer
              checkpoint:
                description: Where delivery resumes after a restart.
                type: string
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
              drainingUntil:
                description: >-
                  Set while a former leader's calls are ending. The next leader waits until it is
                  cleared, or has passed.
                format: date-time
                nullable: true
                type: string
              lastDelivery:
                description: When the function was last called.
                format: date-time
                nullable: true
                type: string
              lastResult:
                description: How that call ended.
                type: string
              nextTick:
                description: When a timer fires next.
                format: date-time
                nullable: true
                type: string
              observedGeneration:
                format: int64
                type: integer
            type: object
        required:
        - spec
        title: KubernetesWatchTrigger
        type: object
    served: true
    storage: true
    subresources:
      status: {}
