{{- define "fissile.operator" }}
serviceAccount: fissile-operator
gracePeriod: 30
ports: {link: 8443, webhook: 9443, gateway: 8090}
settings:
  FISSILE_AGENT_IMAGE: {{ printf "%s/fissile-agent:%s" .Values.image.registry .Values.image.tag | quote }}
  {{- with .Values.namespaces }}
  FISSILE_NAMESPACES: {{ join "," . | quote }}
  {{- end }}
{{- end }}
{{- include "fissile.deployment" (dict "root" . "name" "operator" "own" (include "fissile.operator" . | fromYaml)) }}
---
{{ include "fissile.service" (list . "operator" "operator" "link" 8443) }}
---
{{ include "fissile.service" (list . "gateway" "operator" "gateway" 8090) }}
