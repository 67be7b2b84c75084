# Written by `make generate`. Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: router-peers
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
spec:
  selector:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
  ports:
  - name: peers
    port: 8891
    targetPort: peers
