# Generated from the types in crds/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: functionaliases.fission.io
spec:
  group: fission.io
  names:
    kind: FunctionAlias
    plural: functionaliases
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: Not served. It exists so that Fission's command line can list it.
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
        x-kubernetes-preserve-unknown-fields: true
        x-kubernetes-validations:
        - message: Fissile does not serve the kind FunctionAlias; remove this object
          optionalOldSelf: true
          rule: oldSelf.hasValue()
    served: true
    storage: true
