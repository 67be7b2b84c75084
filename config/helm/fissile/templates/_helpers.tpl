{{/* The labels of a component, given its name. They are also its selector. */}}
{{- define "fissile.labels" -}}
app.kubernetes.io/name: fissile
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* The metadata of a namespaced object. Takes a list of the root context, the object's name and its component. */}}
{{- define "fissile.metadata" -}}
name: {{ index . 1 }}
namespace: {{ (index . 0).Release.Namespace }}
labels:
  {{- include "fissile.labels" (index . 2) | nindent 2 }}
{{- end }}

{{/* The listed namespaces that exist, as JSON. With `helm template` there is no cluster to ask, and all count. */}}
{{- define "fissile.namespaces" -}}
{{- $existing := .Values.namespaces | default list }}
{{- if and $existing (lookup "v1" "Namespace" "" "kube-system") }}
{{- range without $existing .Release.Namespace }}
{{- if not (lookup "v1" "Namespace" "" .) }}{{ $existing = without $existing . }}{{ end }}
{{- end }}
{{- end }}
{{- toJson $existing }}
{{- end }}

{{/* The kinds that users write. */}}
{{- define "fissile.kinds" -}}
[environments, packages, functions, functionversions, functionaliases, httptriggers, timetriggers, kuberneteswatchtriggers, messagequeuetriggers, canaryconfigs]
{{- end }}

{{/* Rules from rights.yaml, without their reasons. */}}
{{- define "fissile.rules" -}}
{{- range . }}
{{- if not .olm }}
- {{ omit . "reason" "olm" | toYaml | indent 2 | trim }}
{{- end }}
{{- end }}
{{- end }}
