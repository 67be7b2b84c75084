{{- define "fissile.monitoring" -}}
{{ include "fissile.metadata" (append . "monitoring") }}
{{- with (index . 0).Values.monitoring.labels }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}
{{- if .Values.monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "fissile.monitoring" (list . "fissile") | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: fissile
  podMetricsEndpoints:
    - port: metrics
      # The state service's label `namespace` is the function's, and must not be replaced by the pod's.
      honorLabels: true
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "fissile.monitoring" (list . "fissile") | nindent 2 }}
spec:
  groups:
    {{- range (.Files.Get "monitoring/rules.yaml" | fromYaml).groups }}
    {{- if or (ne .name "fissile-state") (include "fissile.state.enabled" $) }}
    {{- list . | toYaml | nindent 4 }}
    {{- end }}
    {{- end }}
{{- end }}
{{- if .Values.monitoring.dashboards }}
{{- range $path, $_ := .Files.Glob "monitoring/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fissile.monitoring" (list $ (base $path | trimSuffix ".json" | print "fissile-dashboard-")) | nindent 2 }}
    grafana_dashboard: "1"
data:
  fissile-{{ base $path }}: {{ $.Files.Get $path | quote }}
{{- end }}
{{- end }}
