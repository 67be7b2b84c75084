{{/* "true", unless the state service is turned off. Takes the root context. */}}
{{- define "fissile.state.enabled" -}}
{{- if dig "enabled" true (.Values.state | default dict) }}true{{ end }}
{{- end }}

{{/*
Where the state service keeps its data, as YAML. Takes the root context. It gives nothing if the service is off, and
otherwise one of `urlSecret`, `claim` and `lack`. A claim that the chart makes comes with `create` and its `class`.

A claim that nothing can bind would fail `helm upgrade --wait`, so the cluster is asked first.
*/}}
{{- define "fissile.state.database" -}}
{{- $values := .Values.state | default dict }}
{{- $storage := $values.storage | default dict }}
{{- $urlSecret := dig "postgres" "urlSecret" "" $values }}
{{- if not (include "fissile.state.enabled" .) }}
{{- else if $urlSecret }}
urlSecret: {{ quote $urlSecret }}
{{- else if $storage.existingClaim }}
claim: {{ quote $storage.existingClaim }}
{{- else }}
{{- $class := $storage.storageClassName | default .Values.storage.storageClassName | default "" }}
{{- $existing := lookup "v1" "PersistentVolumeClaim" .Release.Namespace "state" }}
{{- if or $existing $storage.storageClassName (include "fissile.canBind" $class) }}
claim: state
class: {{ quote $class }}
{{- /* Helm refuses to take over a claim that somebody else made. */}}
create: {{ dig "metadata" "annotations" "meta.helm.sh/release-name" "" $existing | eq .Release.Name | or (not $existing) }}
{{- else }}
lack: >-
  the state service has no database, because {{ empty $class | ternary "no default StorageClass" (print "nothing in the StorageClass " $class) }}
  can give it a volume. Upgrade the Helm release with state.storage.storageClassName, state.storage.existingClaim or
  state.postgres.urlSecret
{{- end }}
{{- end }}
{{- end }}

{{/* "true" if a new claim may get a volume. Takes the name of a StorageClass, which is empty for the default one. */}}
{{- define "fissile.canBind" -}}
{{- $classes := lookup "storage.k8s.io/v1" "StorageClass" "" "" }}
{{- /* `helm template` has no cluster to ask, and gets not even an empty list. */}}
{{- $canBind := empty $classes }}
{{- $name := . }}
{{- range $class := $classes.items }}
{{- $marks := $class.metadata.annotations | default dict }}
{{- $marks = pick $marks "storageclass.kubernetes.io/is-default-class" "storageclass.beta.kubernetes.io/is-default-class" }}
{{- if empty $ | ternary (values $marks | has "true") (eq $class.metadata.name $) }}
{{- $name = $class.metadata.name }}
{{- $canBind = or $canBind (ne $class.provisioner "kubernetes.io/no-provisioner") }}
{{- end }}
{{- end }}
{{- if not $canBind }}
{{- range (lookup "v1" "PersistentVolume" "" "").items }}
{{- $isFree := and (eq (dig "status" "phase" "" .) "Available") (eq (dig "spec" "claimRef" "name" "state" .) "state") }}
{{- $canBind = or $canBind (and $isFree (eq (dig "spec" "storageClassName" "" .) $name)) }}
{{- end }}
{{- end }}
{{- if $canBind }}true{{ end }}
{{- end }}
