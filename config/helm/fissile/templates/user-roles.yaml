# Whoever may edit a namespace may run functions in it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fissile-edit
  labels:
    {{- include "fissile.labels" "users" | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [fission.io]
    resources: {{ include "fissile.kinds" . }}
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  # To call a function, or upload an archive, from the command line.
  - apiGroups: [fission.io]
    resources: [accesstickets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fissile-view
  labels:
    {{- include "fissile.labels" "users" | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [fission.io]
    resources: {{ include "fissile.kinds" . }}
    verbs: [get, list, watch]
