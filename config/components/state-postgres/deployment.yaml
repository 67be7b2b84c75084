apiVersion: apps/v1
kind: Deployment
metadata: {name: state, namespace: fission}
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {app.kubernetes.io/name: fissile, app.kubernetes.io/component: state}
      containers:
        - name: state
          env:
            - name: FISSILE_STATE_DATABASE_URL
              valueFrom: {secretKeyRef: {name: fissile-state-database, key: url}}
          volumeMounts:
            - {$patch: delete, mountPath: /data}
      volumes:
        - {$patch: delete, name: data}
