# Written by `make generate`. Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: store
  namespace: fission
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
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: store
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: store
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: fissile
      app.kubernetes.io/component: store
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fissile
        app.kubernetes.io/component: store
      annotations:
        prometheus.io/scrape: 'true'
        prometheus.io/port: '8080'
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
      containers:
      - name: store
        image: localhost/fissile:dev
        imagePullPolicy: IfNotPresent
        command:
        - /usr/local/bin/fissile-store
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        ports:
        - name: metrics
          containerPort: 8080
        - name: https
          containerPort: 8443
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 5
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 5
          failureThreshold: 6
        resources:
          requests:
            cpu: 10m
            memory: 32Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/fissile/tls
          name: tls
          readOnly: true
        - mountPath: /data
          name: data
      volumes:
      - name: tls
        secret:
          secretName: fissile-store-tls
      - name: data
        persistentVolumeClaim:
          claimName: store
