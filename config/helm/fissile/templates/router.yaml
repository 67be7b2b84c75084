{{- define "fissile.router" }}
serviceAccount: fissile-router
# Time to be taken out of the Services, and for a call to wait in its queue and run to the default timeout.
gracePeriod: 100
ports: {http: 8888, internal: 8889}
podLabels: {svc: router, application: fission-router}
{{- with .Values.namespaces }}
settings:
  FISSILE_NAMESPACES: {{ join "," . | quote }}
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
  selector:
    {{- include "fissile.labels" "router" | nindent 4 }}
  ports:
    - name: http
      port: 80
      targetPort: http
      {{- with $service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
---
{{ include "fissile.service" (list . "router-internal" "router" "internal" 8889) }}
