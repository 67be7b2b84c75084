{{- /* Objects rather than a setting of the pods, so that a change of the list restarts nothing. */}}
{{- range include "fissile.namespaces" . | fromJsonArray }}
---
apiVersion: fission.io/v1
kind: FissionTenant
metadata:
  # Not the namespace's own name, which `fissile tenant enable` may have taken.
  name: chart.{{ . }}
  labels:
    {{- include "fissile.labels" "tenant" | nindent 4 }}
  annotations:
    fission.io/managed-by: chart
spec:
  namespace: {{ quote . }}
{{- end }}
