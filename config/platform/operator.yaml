# Written by `make generate`. Do not edit.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: operator
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: fissile
      app.kubernetes.io/component: operator
---
apiVersion: v1
kind: Service
metadata:
  name: operator
  namespace: fission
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
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
  namespace: fission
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
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: fissile
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fissile
        app.kubernetes.io/component: operator
      annotations:
        prometheus.io/scrape: 'true'
        prometheus.io/port: '8080'
    spec:
      serviceAccountName: fissile-operator
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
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
            app.kubernetes.io/component: operator
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys:
        - pod-template-hash
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: fissile
            app.kubernetes.io/component: operator
      containers:
      - name: operator
        image: localhost/fissile:dev
        imagePullPolicy: IfNotPresent
        command:
        - /usr/local/bin/fissile-operator
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        - name: FISSILE_AGENT_IMAGE
          value: localhost/fissile-agent:dev
        ports:
        - name: metrics
          containerPort: 8080
        - name: gateway
          containerPort: 8090
        - name: link
          containerPort: 8443
        - name: webhook
          containerPort: 9443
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
            cpu: 100m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        terminationMessagePolicy: FallbackToLogsOnError
