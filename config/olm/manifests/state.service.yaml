# Written by `make generate`. Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: state
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: state
spec:
  selector:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: state
  ports:
  - name: https
    port: 8443
    targetPort: https
