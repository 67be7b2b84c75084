{{- define "fissile.router" }}
replicas: {{ .Values.router.replicas }}
serviceAccount: fissile-router
token: true
# Time to be taken out of the Services, and for a call of 15 minutes to end. With none, the pod goes at once.
gracePeriod: 960
ports: {http: 8888, internal: 8889, private: 8890, peers: 8891}
{{- if .Values.besideFission }}
{{- /* Fission's router has the usual name, and its Services select these labels. */}}
temporaryName: fissile-router
{{- else }}
podLabels: {svc: router, application: fission-router}
{{- end }}
settings:
  {{- if not (include "fissile.state.enabled" .) }}
  FISSILE_STATE_ENABLED: "false"
  {{- end }}
  {{- if .Values.namespaces }}
  FISSILE_TENANTS_ONLY: "true"
  {{- end }}
  {{- with .Values.router.trustedProxies }}
  FISSILE_TRUSTED_PROXIES: {{ join "," . | quote }}
  {{- end }}
env:
  - name: FISSION_INTERNAL_AUTH_SECRET
    valueFrom: {secretKeyRef: {name: fission-internal-auth, key: secret}}
volumeMounts:
  - {name: tls, mountPath: /etc/fissile/tls, readOnly: true}
volumes:
  - {name: tls, secret: {secretName: fissile-router-tls}}
{{- end }}
{{- include "fissile.deployment" (dict "root" . "name" "router" "own" (include "fissile.router" . | fromYaml)) }}
{{- /* Until a takeover has finished, these two are Fission's. */}}
{{- if not .Values.besideFission }}
---
{{- $service := .Values.router.service }}
apiVersion: v1
kind: Service
metadata:
  {{- include "fissile.metadata" (list . "router" "router") | nindent 2 }}
    # Fission's command line finds the router by this label.
    application: fission-router
  {{- with $service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $service.type }}
  {{- with pick $service "externalTrafficPolicy" "loadBalancerClass" "loadBalancerSourceRanges" "ipFamilyPolicy" }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  selector:
    {{- include "fissile.labels" "router" | nindent 4 }}
  ports:
    - name: {{ dig "portName" "http" $service | quote }}
      port: 80
      targetPort: http
      {{- with $service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
---
{{ include "fissile.service" (list . "router-internal" "router" "internal" 8889) }}
{{- end }}
---
{{ include "fissile.service" (list . "router-private" "router" "private" 8890) }}
---
{{- /* Routers find each other among its endpoints. */}}
{{ include "fissile.service" (list . "router-peers" "router" "peers" 8891) }}
