# Written by `make generate`. Do not edit.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: store
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: store
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 8Gi
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: state
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: state
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 8Gi
