# Written by `make generate`. Do not edit.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fissile-router
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: fissile
      app.kubernetes.io/component: router
  policyTypes:
  - Ingress
  - Egress
  ingress:
  - ports:
    - port: 8888
  - ports:
    - port: 8889
  - ports:
    - port: 8080
  - ports:
    - port: 8891
  - ports:
    - port: 8890
  - ports:
    - port: 15008
  egress:
  - {}
