# Written by `make generate`. Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: gateway
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
spec:
  selector:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
  ports:
  - name: gateway
    port: 8090
    targetPort: gateway
