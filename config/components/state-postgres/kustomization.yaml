# Keeps the state service's data in PostgreSQL. Its URL is the key `url` of the Secret fissile-state-database.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - budget.yaml
patches:
  - target: {kind: PersistentVolumeClaim, name: state}
    patch: "{$patch: delete, apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: state}}"
  - path: deployment.yaml
