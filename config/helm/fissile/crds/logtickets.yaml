# Generated from the types in crds/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: logtickets.fission.io
spec:
  group: fission.io
  names:
    kind: LogTicket
    plural: logtickets
    singular: logticket
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: >-
          Lets the command line read a namespace's stored logs and calls, once. It writes
          these itself.
        properties:
          spec:
            description: >-
              A kind of its own, so that people who may only look can have it. The webhook
              demands the right to read pods' logs.
            type: object
        required:
        - spec
        title: LogTicket
        type: object
    served: true
    storage: true
