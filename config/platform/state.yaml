# Written by `make generate`. Do not edit.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fissile-state
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: state
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: fissile
      app.kubernetes.io/component: state
  policyTypes:
  - Ingress
  - Egress
  ingress:
  - ports:
    - port: 8893
  - ports:
    - port: 8443
    from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/component: operator
          app.kubernetes.io/name: fissile
    - podSelector:
        matchLabels:
          app.kubernetes.io/component: router
          app.kubernetes.io/name: fissile
  - ports:
    - port: 8080
  - ports:
    - port: 15008
  egress:
  - {}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fissile-state
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: state
---
apiVersion: v1
kind: Service
metadata:
  name: state
  namespace: fission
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
---
apiVersion: v1
kind: Service
metadata:
  name: statesvc
  namespace: fission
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
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: state
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: state
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: fissile
      app.kubernetes.io/component: state
  template:
    metadata:
      labels:
        app.kubernetes.io/component: state
        app.kubernetes.io/name: fissile
      annotations:
        prometheus.io/port: '8080'
        prometheus.io/scrape: 'true'
    spec:
      serviceAccountName: fissile-state
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 960
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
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
      containers:
      - name: state
        image: localhost/fissile:dev
        imagePullPolicy: IfNotPresent
        command:
        - /usr/local/bin/fissile-state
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
        - name: functions
          containerPort: 8893
        - name: https
          containerPort: 8443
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
            cpu: 100m
            memory: 64Mi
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
        - mountPath: /data
          name: data
      volumes:
      - name: tls
        secret:
          secretName: fissile-state-tls
      - name: data
        persistentVolumeClaim:
          claimName: state
