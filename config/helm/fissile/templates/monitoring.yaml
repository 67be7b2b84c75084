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
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "fissile.monitoring" (list . "fissile") | nindent 2 }}
spec:
  {{- .Files.Get "monitoring/rules.yaml" | fromYaml | toYaml | nindent 2 }}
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
