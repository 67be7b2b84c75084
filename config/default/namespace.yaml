apiVersion: v1
kind: Namespace
metadata:
  name: fission
  labels:
    pod-security.kubernetes.io/enforce: restricted
