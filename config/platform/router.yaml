# Written by `make generate`. Do not edit.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: router
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: fissile
      app.kubernetes.io/component: router
---
apiVersion: v1
kind: Service
metadata:
  name: router
  namespace: fission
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
---
apiVersion: v1
kind: Service
metadata:
  name: router-internal
  namespace: fission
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
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: router
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: fissile
      app.kubernetes.io/component: router
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fissile
        app.kubernetes.io/component: router
        application: fission-router
        svc: router
      annotations:
        prometheus.io/scrape: 'true'
        prometheus.io/port: '8080'
    spec:
      serviceAccountName: fissile-router
      enableServiceLinks: false
      terminationGracePeriodSeconds: 100
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys:
        - pod-template-hash
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: fissile
            app.kubernetes.io/component: router
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys:
        - pod-template-hash
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: fissile
            app.kubernetes.io/component: router
      containers:
      - name: router
        image: localhost/fissile:dev
        imagePullPolicy: IfNotPresent
        command:
        - /usr/local/bin/fissile-router
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: FISSION_INTERNAL_AUTH_SECRET
          valueFrom:
            secretKeyRef:
              key: secret
              name: fission-internal-auth
        ports:
        - name: metrics
          containerPort: 8080
        - name: http
          containerPort: 8888
        - name: internal
          containerPort: 8889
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
            cpu: 20m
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
      volumes:
      - name: tls
        secret:
          secretName: fissile-router-tls
