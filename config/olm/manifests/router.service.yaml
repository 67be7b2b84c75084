# Written by `make generate`. Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: router
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
    application: fission-router
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
  ports:
  - name: http
    port: 80
    targetPort: http
