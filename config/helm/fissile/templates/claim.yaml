{{/* A claim that outlives the release. Takes a list of the root context, the component, the class and the size. */}}
{{- define "fissile.claim" }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "fissile.metadata" (list (index . 0) (index . 1) (index . 1)) | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with index . 2 }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ index . 3 | quote }}
{{- end }}
{{- if not (or .Values.storage.s3.bucket .Values.storage.existingClaim) }}
{{- include "fissile.claim" (list . "store" .Values.storage.storageClassName .Values.storage.size) }}
{{- end }}
{{- $database := include "fissile.state.database" . | fromYaml }}
{{- if $database.create }}
{{- include "fissile.claim" (list . "state" $database.class (dig "storage" "size" "8Gi" (.Values.state | default dict))) }}
{{- end }}
