{{- $chart := printf "%s-%s" .Chart.Name .Chart.Version }}
{{- range $name := list "router" "executor" "storagesvc" "buildermgr" "timer" "kubewatcher" }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {chart: {{ $chart }}, svc: {{ $name }}}
spec:
  replicas: {{ $.Values.replicas }}
  selector:
    matchLabels: {svc: {{ $name }}}
  template:
    metadata:
      labels: {svc: {{ $name }}}
    spec:
      containers:
        - name: {{ $name }}
          image: localhost/fissile-python:dev
          command: [python3, /code/stand_in.py, {{ $name }}]
          env:
            - {name: WITNESS, value: {{ quote $.Values.witness }}}
            - name: SECRET
              valueFrom: {secretKeyRef: {name: fission-internal-auth, key: secret}}
          {{- with get (dict "router" 8888 "storagesvc" 8000) $name }}
          readinessProbe: {tcpSocket: {port: {{ . }}}, periodSeconds: 1, timeoutSeconds: 5}
          {{- end }}
          volumeMounts:
            - {name: code, mountPath: /code}
            - {name: archives, mountPath: /archives}
      volumes:
        - {name: code, configMap: {name: stand-in}}
        - {name: archives, configMap: {name: archives}}
{{- end }}
{{- range list (list "router" "router" "http" 80 8888) (list "router-internal" "router" "internal" 8889 8889) (list "storagesvc" "storagesvc" "" 80 8000) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ index . 0 }}
  labels: {chart: {{ $chart }}}
spec:
  selector: {svc: {{ index . 1 }}}
  ports: [{name: {{ index . 2 | quote }}, port: {{ index . 3 }}, targetPort: {{ index . 4 }}}]
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: stand-in}
data:
  stand_in.py: {{ .Files.Get "stand_in.py" | quote }}
---
apiVersion: v1
kind: Secret
metadata: {name: fission-internal-auth}
stringData: {secret: hush-internal}
---
apiVersion: v1
kind: Secret
metadata: {name: router}
stringData: {username: admin, password: hush-password, jwtSigningKey: hush-key}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: fission-storage-pvc}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
# Nothing answers for it, so no finalizer comes off while it exists.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: fission-validating-webhooks}
webhooks:
  - name: functions.fission.io
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: webhook-service, namespace: {{ .Release.Namespace }}}
    rules: [{apiGroups: [fission.io], apiVersions: [v1], operations: [UPDATE], resources: [functions]}]
