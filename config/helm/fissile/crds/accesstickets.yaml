# Generated from the types in crds/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: accesstickets.fission.io
spec:
  group: fission.io
  names:
    kind: AccessTicket
    plural: accesstickets
    singular: accessticket
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: >-
          Lets the command line call a function or move an archive, once. It writes these
          itself.
        properties:
          spec:
            properties:
              action:
                enum:
                - CallFunction
                - UploadArchive
                - DownloadArchive
                - DeleteArchive
                - ListArchives
                - UseState
                type: string
              target:
                default: ""
                description: >-
                  The function's name, with :ALIAS or :VERSION if one is meant, or the archive's
                  sha256, in the ticket's own namespace.
                type: string
            required:
            - action
            type: object
        required:
        - spec
        title: AccessTicket
        type: object
    served: true
    storage: true
