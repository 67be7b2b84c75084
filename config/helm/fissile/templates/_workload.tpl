{{/*
The Deployment of a component. Takes a dict of `root`, `name`, and `own`, which holds what is particular to it:
ports (name: number), settings (variable: value), env, envFrom, volumeMounts, volumes, podLabels, serviceAccount,
fsGroup, gracePeriod, and single (one pod, which is never run twice).
*/}}
{{- define "fissile.deployment" -}}
{{- $values := index .root.Values .name }}
{{- $image := .root.Values.image }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "fissile.metadata" (list .root .name .name) | nindent 2 }}
spec:
  {{- if .own.single }}
  replicas: 1
  strategy:
    type: Recreate
  {{- else }}
  replicas: {{ $values.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- end }}
  selector:
    matchLabels:
      {{- include "fissile.labels" .name | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "fissile.labels" .name | nindent 8 }}
        {{- with .own.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
        {{- with $values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- if .own.serviceAccount }}
      serviceAccountName: {{ .own.serviceAccount }}
      {{- else }}
      automountServiceAccountToken: false
      {{- end }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ .own.gracePeriod }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        {{- with .own.fsGroup }}
        fsGroup: {{ int64 . }}
        fsGroupChangePolicy: OnRootMismatch
        {{- end }}
      {{- with $image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- with pick $values "nodeSelector" "tolerations" "priorityClassName" }}{{ toYaml . | nindent 6 }}{{ end }}
      {{- if not .own.single }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "fissile.labels" $.name | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: {{ .name }}
          image: {{ printf "%s/fissile:%s" $image.registry $image.tag | quote }}
          imagePullPolicy: {{ $image.pullPolicy }}
          command: [/usr/local/bin/fissile-{{ .name }}]
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            {{- with .own.env }}{{ toYaml . | nindent 12 }}{{ end }}
            {{- range $name, $value := mergeOverwrite (.own.settings | default dict) ($values.env | default dict) }}
            - name: {{ quote $name }}
              {{- /* Helm reads every number as a float, and would print a large one with an exponent. */}}
              value: {{ kindIs "float64" $value | ternary (int64 $value) $value | quote }}
            {{- end }}
          {{- with concat (.own.envFrom | default list) ($values.envFrom | default list) }}
          envFrom:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            {{- range $name, $number := .own.ports }}
            - {name: {{ $name }}, containerPort: {{ $number }}}
            {{- end }}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml $values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- with .own.volumeMounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with .own.volumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- if not .own.single }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "fissile.metadata" (list .root .name .name) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "fissile.labels" .name | nindent 6 }}
{{- end }}
{{- end }}

{{/*
A Service inside the cluster. Takes a list of the root context, the Service's name, its component, the name of a
container port, and the number to offer it on.
*/}}
{{- define "fissile.service" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "fissile.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "fissile.labels" (index . 2) | nindent 4 }}
  ports:
    - {name: {{ index . 3 }}, port: {{ index . 4 }}, targetPort: {{ index . 3 }}}
{{- end }}
