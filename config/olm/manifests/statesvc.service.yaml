# Written by `make generate`. Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: statesvc
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: state
spec:
  selector:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: state
  ports:
  - name: functions
    port: 8893
    targetPort: functions
