# Written by `make generate`. Do not edit.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: operator
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: fissile
      app.kubernetes.io/component: operator
