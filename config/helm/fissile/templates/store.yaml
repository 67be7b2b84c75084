{{- define "fissile.store" }}
{{- $storage := .Values.storage }}
single: true
gracePeriod: 30
ports: {https: 8443}
{{- if not (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
fsGroup: {{ toJson $storage.fsGroup }}
{{- end }}
{{- if $storage.s3.bucket }}
settings:
  FISSILE_STORE_S3_BUCKET: {{ quote $storage.s3.bucket }}
  {{- with $storage.s3.prefix }}
  FISSILE_STORE_S3_PREFIX: {{ quote . }}
  {{- end }}
  {{- with $storage.s3.endpoint }}
  AWS_ENDPOINT: {{ quote . }}
  AWS_ALLOW_HTTP: {{ hasPrefix "http://" . | quote }}
  {{- end }}
  {{- with $storage.s3.region }}
  AWS_REGION: {{ quote . }}
  {{- end }}
{{- with $storage.s3.credentialsSecret }}
envFrom:
  - secretRef: {name: {{ quote . }}}
{{- end }}
{{- end }}
volumeMounts:
  - {name: tls, mountPath: /etc/fissile/tls, readOnly: true}
  - {name: data, mountPath: /data}
volumes:
  - {name: tls, secret: {secretName: fissile-store-tls}}
  - name: data
    {{- if $storage.s3.bucket }}
    emptyDir: {}
    {{- else }}
    persistentVolumeClaim: {claimName: {{ $storage.existingClaim | default "store" | quote }}}
    {{- end }}
{{- end }}
{{- include "fissile.deployment" (dict "root" . "name" "store" "own" (include "fissile.store" . | fromYaml)) }}
---
{{ include "fissile.service" (list . "store" "store" "https" 8443) }}
