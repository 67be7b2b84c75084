apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: state, namespace: fission}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: fissile, app.kubernetes.io/component: state}
