{{/*
The Deployment of a component, with its disruption budget and its NetworkPolicy. Takes a dict of `root`, `name`, and
`own`, which holds what is particular to it: replicas, ports (name: number), settings (variable: value), env, envFrom,
volumeMounts, volumes, podLabels, serviceAccount, token (whether it gets one), fsGroup, gracePeriod, lifecycle,
resources (unless the values have some), peers (a port's name: who may reach it), egress (rules that it needs
beside the user's), single (one pod, on a volume), recreate (a new pod waits until the old one has gone), and
temporaryName (during a takeover).

No value may be taken to exist: `helm upgrade --reuse-values` brings only those of the chart before.
*/}}
{{- define "fissile.deployment" -}}
{{- $values := index .root.Values .name | default dict }}
{{- $name := .own.temporaryName | default .name }}
{{- $annotations := $values.annotations | default dict }}
{{- if .own.temporaryName }}
{{- /* It has to serve until the Deployment with the lasting name is ready. The takeover then deletes it. */}}
{{- $annotations = merge (dict "helm.sh/resource-policy" "keep") $annotations }}
{{- end }}
{{- include "fissile.traces.add" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "fissile.metadata" (list .root $name .name) | nindent 2 }}
    {{- with omit ($values.labels | default dict) "app.kubernetes.io/name" "app.kubernetes.io/component" }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  replicas: {{ .own.replicas }}
  strategy:
    {{- if .own.recreate }}
    type: Recreate
    {{- else }}
    # Not Recreate, which waits for ever for a pod that is terminating on a lost node.
    type: RollingUpdate
    {{- if or .own.single $values.hostNetwork }}
    {{- /* The new pod may need the old one's volume, or its ports on the node. */}}
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
    {{- end }}
  selector:
    matchLabels:
      {{- include "fissile.labels" .name | nindent 6 }}
  template:
    {{- include "fissile.pod" . | trim | nindent 4 }}
{{- $budget := $values.podDisruptionBudget | default dict }}
{{- if and (not .own.single) (dig "enabled" true $budget) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "fissile.metadata" (list .root $name .name) | nindent 2 }}
spec:
  {{- pick $budget "minAvailable" "maxUnavailable" | default (dict "maxUnavailable" 1) | toYaml | nindent 2 }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "fissile.labels" .name | nindent 6 }}
{{- end }}
{{- if dig "enabled" true (.root.Values.networkPolicy | default dict) }}
---
{{ include "fissile.networkPolicy" . }}
{{- end }}
{{- end }}

{{/* Lets a component work in a namespace that denies all traffic. Takes what "fissile.deployment" takes. */}}
{{- define "fissile.networkPolicy" -}}
{{- $policy := .root.Values.networkPolicy | default dict -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "fissile.metadata" (list .root (print "fissile-" .name) .name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "fissile.labels" .name | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- /* The other ports are open to all: no selector matches the API server, and their callers prove who they are. */}}
    {{- $peers := merge (dict "http" $policy.routerFrom "metrics" $policy.metricsFrom) (.own.peers | default dict) }}
    {{- range $name, $number := merge (dict "metrics" 8080) .own.ports }}
    - ports: [{port: {{ $number }}}]
      {{- with get $peers $name }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
    {{- if not (or $policy.routerFrom $policy.metricsFrom) }}
    # The tunnel in which Istio's ambient mode carries all of the above.
    - ports: [{port: 15008}]
    {{- end }}
    {{- with $policy.extraIngress }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- if $policy.egress }}
  egress: {{ concat $policy.egress (.own.egress | default list) | toJson }}
  {{- else }}
  egress: [{}]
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

{{/* A ServiceAccount. Takes a list of the root context, the account's name and its component. */}}
{{- define "fissile.serviceAccount" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "fissile.metadata" . | nindent 2 }}
  {{- with dig "serviceAccount" "annotations" nil (get (index . 0).Values (index . 2) | default dict) }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
