{{- define "fissile.state" }}
{{- $values := .Values.state | default dict }}
{{- $database := include "fissile.state.database" . | fromYaml }}
serviceAccount: fissile-state
# A call of 15 minutes that it has begun runs to its end. With none, the pod goes at once.
gracePeriod: 960
ports: {https: 8443, functions: 8893}
{{- /* No selector matches a pod on the node's own network. */}}
{{- if not .Values.operator.hostNetwork }}
peers:
  https:
    {{- range list "operator" "router" }}
    - podSelector:
        matchLabels:
          {{- include "fissile.labels" . | nindent 10 }}
    {{- end }}
{{- end }}
resources:
  requests: {cpu: 100m, memory: 64Mi}
{{- if $database.urlSecret }}
replicas: {{ $values.replicas | default 2 }}
{{- else if gt ($values.replicas | default 1 | int) 1 }}
{{- fail "state.replicas above 1 needs state.postgres.urlSecret: a volume has one writer" }}
{{- else }}
replicas: 1
single: true
recreate: true
{{- end }}
{{- with $database.lack }}
settings:
  FISSILE_STATE_UNAVAILABLE: {{ quote . }}
{{- end }}
env:
  - name: FISSION_INTERNAL_AUTH_SECRET
    valueFrom: {secretKeyRef: {name: fission-internal-auth, key: secret}}
  {{- with $database.urlSecret }}
  - name: FISSILE_STATE_DATABASE_URL
    valueFrom: {secretKeyRef: {name: {{ quote . }}, key: {{ $values.postgres.urlKey | default "url" | quote }}}}
  {{- end }}
volumeMounts:
  - {name: tls, mountPath: /etc/fissile/tls, readOnly: true}
  {{- if $database.claim }}
  - {name: data, mountPath: /data}
  {{- end }}
volumes:
  - {name: tls, secret: {secretName: fissile-state-tls}}
{{- with $database.claim }}
  - {name: data, persistentVolumeClaim: {claimName: {{ quote . }}}}
{{- if not ($.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
fsGroup: {{ toJson $.Values.storage.fsGroup }}
{{- end }}
{{- end }}
{{- end }}
{{- if include "fissile.state.enabled" . }}
{{- include "fissile.deployment" (dict "root" . "name" "state" "own" (include "fissile.state" . | fromYaml)) }}
---
{{ include "fissile.service" (list . "state" "state" "https" 8443) }}
---
{{ include "fissile.service" (list . "statesvc" "state" "functions" 8893) }}
---
{{- /* It has no rights in the cluster. */}}
{{ include "fissile.serviceAccount" (list . "fissile-state" "state") }}
{{- end }}
