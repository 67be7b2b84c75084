# Written by `make generate`. Do not edit.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- rbac.yaml
- user-roles.yaml
- operator.yaml
- router.yaml
- store.yaml
- state.yaml
- webhook.yaml
