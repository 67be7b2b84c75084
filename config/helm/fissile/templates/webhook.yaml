{{- define "fissile.webhook" -}}
admissionReviewVersions: [v1]
sideEffects: None
timeoutSeconds: 10
# The operator fills in caBundle and service.path.
clientConfig:
  service: {name: webhook, namespace: {{ .Release.Namespace }}}
{{- end }}
{{- include "fissile.service" (list . "webhook" "operator" "webhook" 443) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: fissile
  labels:
    {{- include "fissile.labels" "operator" | nindent 4 }}
webhooks:
  # The controllers repeat these checks, so an outage of the webhook need not stop anyone's work.
  - name: resources.fission.io
    failurePolicy: Ignore
    {{- include "fissile.webhook" . | nindent 4 }}
    rules:
      - apiGroups: [fission.io]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: {{ without (include "fissile.kinds" . | fromYamlArray) "kuberneteswatchtriggers" | toJson }}
      - apiGroups: [fission.io]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [environments, packages, functionversions]
  # Only admission knows whether the author of a watch may read what it watches.
  - name: watches.fission.io
    failurePolicy: Fail
    matchConditions:
      # A finalizer must be able to come off while the operator is gone.
      - name: changes-the-spec
        expression: request.operation != 'UPDATE' || object.spec != oldObject.spec
    {{- include "fissile.webhook" . | nindent 4 }}
    rules:
      - apiGroups: [fission.io]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [kuberneteswatchtriggers]
  # The same goes for the author of a ticket to stored logs.
  - name: logtickets.fission.io
    failurePolicy: Fail
    {{- include "fissile.webhook" . | nindent 4 }}
    rules:
      - apiGroups: [fission.io]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [logtickets]
