# Leaves out the state service, and so asynchronous calls, dead letters, built-in topics and keyed state.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {labelSelector: "app.kubernetes.io/name=fissile,app.kubernetes.io/component=state"}
    patch: "{$patch: delete, apiVersion: v1, kind: Any, metadata: {name: any}}"
  - target: {kind: Deployment, labelSelector: "app.kubernetes.io/name=fissile", name: operator|router}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: FISSILE_STATE_ENABLED, value: "false"}
