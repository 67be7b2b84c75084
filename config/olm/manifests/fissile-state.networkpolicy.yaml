# Written by `make generate`. Do not edit.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fissile-state
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: state
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: fissile
      app.kubernetes.io/component: state
  policyTypes:
  - Ingress
  - Egress
  ingress:
  - ports:
    - port: 8893
  - ports:
    - port: 8443
    from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/component: operator
          app.kubernetes.io/name: fissile
    - podSelector:
        matchLabels:
          app.kubernetes.io/component: router
          app.kubernetes.io/name: fissile
  - ports:
    - port: 8080
  - ports:
    - port: 15008
  egress:
  - {}
