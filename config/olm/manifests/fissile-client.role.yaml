# Written by `make generate`. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fissile-client
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: users
rules:
- apiGroups:
  - ''
  resources:
  - services/proxy
  resourceNames:
  - gateway:gateway
  verbs:
  - get
- apiGroups:
  - ''
  resources:
  - services/proxy
  resourceNames:
  - router:80
  verbs:
  - create
