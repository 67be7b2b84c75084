{{/* Adds what `openTelemetry` asks for to a component's `own`. Takes what "fissile.deployment" takes. */}}
{{- define "fissile.traces.add" -}}
{{- $values := .root.Values.openTelemetry | default dict }}
{{- if and $values.otlpCollectorEndpoint (ne .name "store") }}
{{- $added := include "fissile.traces" $values | fromYaml }}
{{- $_ := set .own "settings" (merge (.own.settings | default dict) $added.settings) }}
{{- range list "env" "volumeMounts" "volumes" "egress" }}
{{- $_ := set $.own . (concat (get $.own . | default list) (get $added . | default list)) }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes the values under `openTelemetry`. */}}
{{- define "fissile.traces" -}}
{{- if and .otlpHeaders .otlpHeadersSecret }}
{{- fail "set openTelemetry.otlpHeaders or openTelemetry.otlpHeadersSecret, not both" }}
{{- end }}
settings:
  OTEL_EXPORTER_OTLP_ENDPOINT: {{ quote .otlpCollectorEndpoint }}
  OTEL_EXPORTER_OTLP_PROTOCOL: {{ .otlpProtocol | default "grpc" | quote }}
  OTEL_EXPORTER_OTLP_INSECURE: {{ dig "otlpInsecure" true . | quote }}
  OTEL_TRACES_SAMPLER: {{ .tracesSampler | default "parentbased_traceidratio" | quote }}
  OTEL_TRACES_SAMPLER_ARG: {{ dig "tracesSamplingRate" "0.1" . | quote }}
  {{- with .propagators }}
  OTEL_PROPAGATORS: {{ quote . }}
  {{- end }}
  {{- with .otlpHeaders }}
  {{- /* Kubernetes would expand $(NAME), and turn $$ into $. */}}
  OTEL_EXPORTER_OTLP_HEADERS: {{ replace "$" "$$" . | toJson }}
  {{- end }}
{{- with .otlpCaSecret }}
  OTEL_EXPORTER_OTLP_CERTIFICATE: /etc/fissile/collector/ca.crt
volumeMounts:
  - {name: collector, mountPath: /etc/fissile/collector, readOnly: true}
volumes:
  - {name: collector, secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}}
{{- end }}
{{- with .otlpHeadersSecret }}
env:
  - name: OTEL_EXPORTER_OTLP_HEADERS
    valueFrom: {secretKeyRef: {name: {{ quote . }}, key: {{ $.otlpHeadersKey | default "headers" | quote }}}}
{{- end }}
{{- /* Only a Service's name tells where the collector's pods are. Any other rule would open the port to all addresses. */}}
{{- $service := `^(?:https?://)?[^./]+\.([^./]+)\.svc(?:\.[^:/]*)?:([0-9]+)(?:/.*)?$` }}
{{- if regexMatch $service .otlpCollectorEndpoint }}
egress:
  - to:
      - namespaceSelector:
          matchLabels:
            kubernetes.io/metadata.name: {{ regexReplaceAll $service .otlpCollectorEndpoint "${1}" | quote }}
    ports: [{port: {{ regexReplaceAll $service .otlpCollectorEndpoint "${2}" }}}]
{{- end }}
{{- end }}
