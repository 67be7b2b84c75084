# Written by `make generate`. Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: router-internal
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
spec:
  selector:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
  ports:
  - name: internal
    port: 8889
    targetPort: internal
