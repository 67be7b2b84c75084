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
  # To call a function, upload an archive or read stored logs from the command line.
  - apiGroups: [fission.io]
    resources: [accesstickets, logtickets]
    verbs: [create]
  # To roll a function back.
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get]
  # To build a Package again, or start a rollout again.
  - apiGroups: [fission.io]
    resources: [packages/status, canaryconfigs/status]
    verbs: [patch]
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
  # To read stored logs and calls. The webhook also demands the right to read pods' logs.
  - apiGroups: [fission.io]
    resources: [logtickets]
    verbs: [create]
---
# Lets the command line reach the gateway and the router's login through the API server. What the gateway then
# does is decided by the user's rights in the function's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "fissile.metadata" (list . "fissile-client" "users") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["gateway:gateway"]
    verbs: [get]
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["router:80"]
    verbs: [create]
