# Written by `make generate`. Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: store
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: store
spec:
  selector:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: store
  ports:
  - name: https
    port: 8443
    targetPort: https
