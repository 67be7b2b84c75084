# Written by `make generate`. Do not edit.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fissile-router
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: fissile
      app.kubernetes.io/component: router
  policyTypes:
  - Ingress
  - Egress
  ingress:
  - ports:
    - port: 8888
  - ports:
    - port: 8889
  - ports:
    - port: 8080
  - ports:
    - port: 8891
  - ports:
    - port: 8890
  - ports:
    - port: 15008
  egress:
  - {}
---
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
apiVersion: v1
kind: Service
metadata:
  name: router-private
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
spec:
  selector:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
  ports:
  - name: private
    port: 8890
    targetPort: private
---
apiVersion: v1
kind: Service
metadata:
  name: router-peers
  namespace: fission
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
    type: RollingUpdate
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
        app.kubernetes.io/component: router
        app.kubernetes.io/name: fissile
        application: fission-router
        svc: router
      annotations:
        prometheus.io/port: '8080'
        prometheus.io/scrape: 'true'
    spec:
      serviceAccountName: fissile-router
      enableServiceLinks: false
      terminationGracePeriodSeconds: 960
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      tolerations:
      - key: node.kubernetes.io/unreachable
        operator: Exists
        effect: NoExecute
        tolerationSeconds: 5
      - key: node.kubernetes.io/not-ready
        operator: Exists
        effect: NoExecute
        tolerationSeconds: 5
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
        - name: peers
          containerPort: 8891
        - name: private
          containerPort: 8890
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 5
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 20m
            memory: 32Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/fissile/tls
          name: tls
          readOnly: true
      volumes:
      - name: tls
        secret:
          secretName: fissile-router-tls
