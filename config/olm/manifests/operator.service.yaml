# Written by `make generate`. Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: operator
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
spec:
  selector:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
  ports:
  - name: link
    port: 8443
    targetPort: link
