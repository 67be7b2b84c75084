{{/* The pod template of a component. Takes what "fissile.deployment" takes. */}}
{{- define "fissile.pod" -}}
{{- $values := index .root.Values .name | default dict }}
{{- $labels := include "fissile.labels" .name | fromYaml }}
metadata:
  labels:
    {{- /* Ours win, since selectors depend on them. */}}
    {{- merge $labels (.own.podLabels | default dict) ($values.podLabels | default dict) | toYaml | nindent 4 }}
  annotations:
    {{- $scrape := dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080" }}
    {{- include "fissile.overlay" (list $scrape $values.podAnnotations) | nindent 4 }}
spec:
  serviceAccountName: {{ quote .own.serviceAccount }}
  {{- if not .own.token }}
  automountServiceAccountToken: false
  {{- end }}
  enableServiceLinks: false
  terminationGracePeriodSeconds: {{ $values.terminationGracePeriodSeconds | default .own.gracePeriod | int64 }}
  securityContext:
    {{- $context := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
    {{- with .own.fsGroup }}
    {{- $context = merge $context (dict "fsGroup" (int64 .) "fsGroupChangePolicy" "OnRootMismatch") }}
    {{- end }}
    {{- include "fissile.overlay" (list $context $values.podSecurityContext) | nindent 4 }}
  {{- with .root.Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- if $values.hostNetwork }}
  hostNetwork: true
  {{- end }}
  {{- with $values.dnsPolicy | default (empty $values.hostNetwork | ternary "" "ClusterFirstWithHostNet") }}
  dnsPolicy: {{ . }}
  {{- end }}
  {{- with pick $values "nodeSelector" "affinity" "priorityClassName" "runtimeClassName" "schedulerName" "dnsConfig" "hostAliases" "initContainers" }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  {{- include "fissile.placement" . | trim | nindent 2 }}
  containers:
    - {{ include "fissile.container" . | indent 6 | trim }}
    {{- with $values.extraContainers }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- with concat (.own.volumes | default list) ($values.extraVolumes | default list) }}
  volumes:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* Where a component's pods run, and when they leave a lost node. */}}
{{- define "fissile.placement" -}}
{{- $values := index .root.Values .name | default dict }}
tolerations:
  {{- $named := list }}
  {{- range $values.tolerations }}
  {{- $named = append $named .key }}
  - {{ toJson . }}
  {{- end }}
  {{- /* Kubernetes' default is five minutes, on top of the time that it takes to notice. */}}
  {{- range list "node.kubernetes.io/unreachable" "node.kubernetes.io/not-ready" }}
  {{- if not (has . $named) }}
  - {key: {{ . }}, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
  {{- end }}
  {{- end }}
{{- if hasKey $values "topologySpreadConstraints" }}
topologySpreadConstraints: {{ toJson $values.topologySpreadConstraints }}
{{- else if not .own.single }}
topologySpreadConstraints:
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    matchLabelKeys: [pod-template-hash]
    labelSelector:
      matchLabels:
        {{- include "fissile.labels" $.name | nindent 8 }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The container of a component's program. */}}
{{- define "fissile.container" -}}
{{- $values := index .root.Values .name | default dict }}
{{- $image := .root.Values.image -}}
name: {{ .name }}
image: {{ printf "%s/fissile:%s" $image.registry $image.tag | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
command: [/usr/local/bin/fissile-{{ .name }}]
env:
  - name: POD_NAME
    valueFrom: {fieldRef: {fieldPath: metadata.name}}
  - name: POD_NAMESPACE
    valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
  {{- with .own.env }}{{ toYaml . | nindent 2 }}{{ end }}
  {{- range $name, $value := mergeOverwrite (.own.settings | default dict) ($values.env | default dict) }}
  - name: {{ quote $name }}
    {{- /* Helm reads every number as a float, and would print a large one with an exponent. */}}
    value: {{ kindIs "float64" $value | ternary (int64 $value) $value | quote }}
  {{- end }}
  {{- with $values.extraEnv }}{{ toYaml . | nindent 2 }}{{ end }}
{{- with concat (.own.envFrom | default list) ($values.envFrom | default list) }}
envFrom:
  {{- toYaml . | nindent 2 }}
{{- end }}
ports:
  - {name: metrics, containerPort: 8080}
  {{- range $name, $number := .own.ports }}
  - {name: {{ $name }}, containerPort: {{ $number }}}
  {{- end }}
readinessProbe:
  {{- $probe := dict "httpGet" (dict "path" "/readyz" "port" "metrics") "periodSeconds" 2 "timeoutSeconds" 5 }}
  {{- include "fissile.overlay" (list $probe $values.readinessProbe) | nindent 2 }}
livenessProbe:
  {{- $probe = dict "httpGet" (dict "path" "/healthz" "port" "metrics") "timeoutSeconds" 5 "failureThreshold" 6 }}
  {{- include "fissile.overlay" (list $probe $values.livenessProbe) | nindent 2 }}
{{- with .own.lifecycle }}
lifecycle: {{ toJson . }}
{{- end }}
resources:
  {{- toYaml ($values.resources | default .own.resources) | nindent 2 }}
securityContext:
  {{- $context := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
  {{- include "fissile.overlay" (list $context $values.securityContext) | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
{{- with concat (.own.volumeMounts | default list) ($values.extraVolumeMounts | default list) }}
volumeMounts:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* Takes a list of two maps, and gives the first with each key of the second replaced, as YAML. */}}
{{- define "fissile.overlay" -}}
{{- $result := first . }}
{{- range $key, $value := last . }}{{ $_ := set $result $key $value }}{{ end }}
{{- toYaml $result }}
{{- end }}
