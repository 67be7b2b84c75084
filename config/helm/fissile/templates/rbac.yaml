{{/* Binds a role to one of our accounts. Takes a dict of root, account, kind, role, and namespace (none: everywhere). */}}
{{- define "fissile.binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not .namespace }}Cluster{{ end }}RoleBinding
metadata:
  name: {{ .role }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "fissile.labels" .account | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ .role }}}
subjects:
  - {kind: ServiceAccount, name: fissile-{{ .account }}, namespace: {{ .root.Release.Namespace }}}
{{- end }}

{{- $bound := empty .Values.namespaces | ternary (list "") (include "fissile.namespaces" . | fromJsonArray) }}
{{- range $account, $rights := .Files.Get "rights.yaml" | fromYaml }}
{{- $name := printf "fissile-%s" $account }}
{{- $binding := dict "root" $ "account" $account }}
---
{{ include "fissile.serviceAccount" (list $ $name $account) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}{{ if eq $account "watcher" }}-defaults{{ end }}
  labels:
    {{- include "fissile.labels" $account | nindent 4 }}
    {{- if eq $account "watcher" }}
    fission.io/aggregate-to-watcher: "true"
  annotations:
    # Helm would delete this and the role that aggregates it at once, and Kubernetes, reacting to the one,
    # would then create the other again. Left behind, it is bound to nobody.
    helm.sh/resource-policy: keep
    {{- end }}
rules:
  {{- include "fissile.rules" $rights.served | trim | nindent 2 }}
{{- range $bound }}
{{- include "fissile.binding" (merge (dict "kind" "ClusterRole" "role" $name "namespace" .) $binding) }}
{{- end }}

{{- with $rights.cluster }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-cluster
  labels:
    {{- include "fissile.labels" $account | nindent 4 }}
rules:
  {{- include "fissile.rules" . | trim | nindent 2 }}
{{- include "fissile.binding" (merge (dict "kind" "ClusterRole" "role" (print $name "-cluster")) $binding) }}
{{- end }}

{{- with $rights.own }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "fissile.metadata" (list $ (print $name "-own") $account) | nindent 2 }}
rules:
  {{- include "fissile.rules" . | trim | nindent 2 }}
{{- include "fissile.binding" (merge (dict "kind" "Role" "role" (print $name "-own") "namespace" $.Release.Namespace) $binding) }}
{{- end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fissile-watcher
  labels:
    {{- include "fissile.labels" "watcher" | nindent 4 }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        fission.io/aggregate-to-watcher: "true"
