# Generated from the types in crds/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: functionversions.fission.io
spec:
  group: fission.io
  names:
    categories:
    - fission
    kind: FunctionVersion
    plural: functionversions
    singular: functionversion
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
    - jsonPath: .spec.packageDigest
      name: Digest
      type: string
    - jsonPath: .status.pods
      name: Pods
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
        description: A Function and its code, as they were when published.
        properties:
          spec:
            description: What was published. It cannot be changed.
            properties:
              envObservedGeneration:
                description: The Environment's generation at that time.
                format: int64
                type: integer
              envRuntimeImage:
                description: The runtime image that the version runs.
                type: string
              functionGeneration:
                format: int64
                type: integer
              functionName:
                type: string
              functionUID:
                type: string
              packageDigest:
                description: "\"sha256:\" and the checksum of the code."
                type: string
              pinned:
                description: >-
                  What else the version's pods are made from. Without it, the snapshot's Package
                  and today's Environment are.
                nullable: true
                properties:
                  artifact:
                    description: The code, if it is in the store.
                    nullable: true
                    properties:
                      sha256:
                        description: In lower-case hexadecimal.
                        type: string
                      size:
                        description: In bytes.
                        format: int64
                        minimum: 0.0
                        type: integer
                    type: object
                  environment:
                    description: The Environment's labels and annotations.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  environmentSpec:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  function:
                    description: The Function's labels and annotations.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  literal:
                    description: The code, if it was a literal.
                    format: byte
                    type: string
                type: object
              publishedAt:
                description: >-
                  Time is a wrapper around time.Time which supports correct marshaling to YAML
                  and JSON.  Wrappers are provided for many of the factory methods that the time
                  package offers.
                format: date-time
                nullable: true
                type: string
              sequence:
                description: Counts the function's versions, from 1.
                format: int64
                type: integer
              snapshot:
                description: The Function's spec, without versioning and allowCallers.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - functionName
            - packageDigest
            - sequence
            - snapshot
            type: object
            x-kubernetes-validations:
            - message: a version's spec cannot change; publish a new version instead
              rule: self == oldSelf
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
              pods:
                description: Pods that hold the version.
                format: int64
                minimum: 0.0
                type: integer
              revision:
                description: The revision that calls reach.
                type: string
            type: object
        required:
        - spec
        title: FunctionVersion
        type: object
    served: true
    storage: true
    subresources:
      status: {}
