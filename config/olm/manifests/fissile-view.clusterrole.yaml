# Written by `make generate`. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fissile-view
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: users
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - fission.io
  resources:
  - environments
  - packages
  - functions
  - functionversions
  - functionaliases
  - httptriggers
  - timetriggers
  - kuberneteswatchtriggers
  - messagequeuetriggers
  - canaryconfigs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - fission.io
  resources:
  - logtickets
  verbs:
  - create
