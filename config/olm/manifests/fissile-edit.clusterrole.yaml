# Written by `make generate`. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fissile-edit
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: users
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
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
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - fission.io
  resources:
  - accesstickets
  - logtickets
  verbs:
  - create
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  verbs:
  - get
- apiGroups:
  - fission.io
  resources:
  - packages/status
  - canaryconfigs/status
  verbs:
  - patch
