{{- define "fissile.operator" }}
replicas: {{ .Values.operator.replicas }}
serviceAccount: fissile-operator
token: true
# A call of 15 minutes that a trigger has begun runs to its end. With none, the pod goes at once.
gracePeriod: 960
{{- /* On the node's own network, 10250 is the kubelet's. */}}
{{- $gatewayPort := .Values.operator.gatewayPort | default (empty .Values.operator.hostNetwork | ternary nil 8090) }}
ports:
  link: 8443
  webhook: {{ .Values.operator.webhookPort | default 9443 }}
  # Managed control planes, such as EKS's and GKE's, may reach 10250 without a firewall rule of their own.
  gateway: {{ $gatewayPort | default 10250 }}
settings:
  {{- if not (include "fissile.state.enabled" .) }}
  FISSILE_STATE_ENABLED: "false"
  {{- end }}
  {{- if .Values.besideFission }}
  FISSILE_BESIDE_FISSION: "true"
  {{- end }}
  {{- with $gatewayPort }}
  FISSILE_GATEWAY_PORT: {{ . }}
  {{- end }}
  {{- with .Values.operator.webhookPort }}
  FISSILE_WEBHOOK_PORT: {{ . }}
  {{- end }}
  {{- $defaults := dict }}
  {{- range $key, $value := .Values.functionPods }}{{ if $value }}{{ $_ := set $defaults $key $value }}{{ end }}{{ end }}
  {{- with $defaults }}
  {{- /* Kubernetes would expand $(NAME), and turn $$ into $. */}}
  FISSILE_POD_DEFAULTS: {{ toJson . | replace "$" "$$" | toJson }}
  {{- end }}
  FISSILE_AGENT_IMAGE: {{ printf "%s/fissile-agent:%s" .Values.image.registry .Values.image.tag | quote }}
  {{- if .Values.namespaces }}
  FISSILE_TENANTS_ONLY: "true"
  {{- end }}
{{- end }}
{{- include "fissile.deployment" (dict "root" . "name" "operator" "own" (include "fissile.operator" . | fromYaml)) }}
---
{{ include "fissile.service" (list . "operator" "operator" "link" 8443) }}
---
{{ include "fissile.service" (list . "gateway" "operator" "gateway" 8090) }}
