# Generated from the types in crds/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: timetriggers.fission.io
spec:
  group: fission.io
  names:
    categories:
    - fission
    kind: TimeTrigger
    plural: timetriggers
    singular: timetrigger
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.cron
      name: Schedule
      type: string
    - jsonPath: .spec.functionref.name
      name: Function
      type: string
    - jsonPath: .status.nextTick
      name: Next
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
        description: Calls a function on a schedule.
        properties:
          spec:
            description: When to call which function.
            properties:
              cron:
                description: >-
                  Five fields, or six with seconds first, or a word such as @daily or "@every
                  5m". CRON_TZ=zone may lead.
                type: string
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
              maxRetries:
                description: Attempts after the first, when a tick's call fails. 0 calls it once. Default 7.
                format: int32
                nullable: true
                type: integer
              method:
                default: POST
                description: The call's HTTP method.
                type: string
              subpath:
                default: /
                description: The path that the function sees.
                type: string
            required:
            - cron
            - functionref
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
        title: TimeTrigger
        type: object
    served: true
    storage: true
    subresources:
      status: {}
