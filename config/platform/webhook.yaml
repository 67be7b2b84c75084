# Written by `make generate`. Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: webhook
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
spec:
  selector:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
  ports:
  - name: webhook
    port: 443
    targetPort: webhook
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: fissile
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
webhooks:
- name: resources.fission.io
  failurePolicy: Ignore
  admissionReviewVersions:
  - v1
  sideEffects: None
  timeoutSeconds: 10
  clientConfig:
    service:
      name: webhook
      namespace: fission
  rules:
  - apiGroups:
    - fission.io
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - environments
    - packages
    - functions
    - functionversions
    - functionaliases
    - httptriggers
    - timetriggers
    - messagequeuetriggers
    - canaryconfigs
  - apiGroups:
    - fission.io
    apiVersions:
    - v1
    operations:
    - DELETE
    resources:
    - environments
    - packages
    - functionversions
- name: watches.fission.io
  failurePolicy: Fail
  matchConditions:
  - name: changes-the-spec
    expression: request.operation != 'UPDATE' || object.spec != oldObject.spec
  admissionReviewVersions:
  - v1
  sideEffects: None
  timeoutSeconds: 10
  clientConfig:
    service:
      name: webhook
      namespace: fission
  rules:
  - apiGroups:
    - fission.io
    apiVersions:
    - v1
    operations:
    - CREATE
    - UPDATE
    resources:
    - kuberneteswatchtriggers
- name: logtickets.fission.io
  failurePolicy: Fail
  admissionReviewVersions:
  - v1
  sideEffects: None
  timeoutSeconds: 10
  clientConfig:
    service:
      name: webhook
      namespace: fission
  rules:
  - apiGroups:
    - fission.io
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - logtickets
