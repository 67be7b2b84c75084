# Written by `make generate`. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fissile-operator
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fissile-router
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fissile-watcher
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: watcher
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fissile-operator
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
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
  - environments/status
  - packages/status
  - functions/status
  - functionversions/status
  - functionaliases/status
  - httptriggers/status
  - timetriggers/status
  - kuberneteswatchtriggers/status
  - messagequeuetriggers/status
  - canaryconfigs/status
  verbs:
  - patch
- apiGroups:
  - fission.io
  resources:
  - packages
  verbs:
  - create
  - patch
  - delete
- apiGroups:
  - fission.io
  resources:
  - functionversions
  verbs:
  - create
  - delete
- apiGroups:
  - fission.io
  resources:
  - functionaliases
  verbs:
  - patch
  - delete
- apiGroups:
  - apps
  resources:
  - controllerrevisions
  verbs:
  - get
  - create
  - delete
- apiGroups:
  - fission.io
  resources:
  - httptriggers
  verbs:
  - patch
- apiGroups:
  - fission.io
  resources:
  - accesstickets
  - logtickets
  verbs:
  - get
  - list
  - watch
  - delete
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - list
- apiGroups:
  - ''
  resources:
  - limitranges
  - resourcequotas
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - serviceaccounts
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - pods/log
  verbs:
  - get
- apiGroups:
  - ''
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ''
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ''
  resources:
  - services
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fissile-operator-cluster
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
rules:
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - fission.io
  resources:
  - fissiontenants
  verbs:
  - list
  - watch
- apiGroups:
  - fission.io
  resources:
  - fissiontenants/status
  verbs:
  - patch
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - fissile
  resources:
  - validatingwebhookconfigurations
  verbs:
  - list
  - watch
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fissile-router
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
rules:
- apiGroups:
  - fission.io
  resources:
  - functions
  - functionversions
  - functionaliases
  - httptriggers
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fissile-router-cluster
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
rules:
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - list
  - watch
- apiGroups:
  - fission.io
  resources:
  - fissiontenants
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fissile-watcher-defaults
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: watcher
    fission.io/aggregate-to-watcher: 'true'
  annotations:
    helm.sh/resource-policy: keep
rules:
- apiGroups:
  - ''
  resources:
  - pods
  - services
  - replicationcontrollers
  - configmaps
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  - replicasets
  - statefulsets
  - daemonsets
  verbs:
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  - cronjobs
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fissile-watcher
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: watcher
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      fission.io/aggregate-to-watcher: 'true'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fissile-operator
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: fissile-operator
subjects:
- kind: ServiceAccount
  name: fissile-operator
  namespace: fission
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fissile-operator-cluster
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: fissile-operator-cluster
subjects:
- kind: ServiceAccount
  name: fissile-operator
  namespace: fission
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fissile-router
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: fissile-router
subjects:
- kind: ServiceAccount
  name: fissile-router
  namespace: fission
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fissile-router-cluster
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: fissile-router-cluster
subjects:
- kind: ServiceAccount
  name: fissile-router
  namespace: fission
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fissile-watcher
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: watcher
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: fissile-watcher
subjects:
- kind: ServiceAccount
  name: fissile-watcher
  namespace: fission
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fissile-operator-own
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - create
  - patch
- apiGroups:
  - ''
  resources:
  - pods
  - pods/log
  verbs:
  - get
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ''
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
- apiGroups:
  - ''
  resourceNames:
  - fissile-watcher
  resources:
  - serviceaccounts
  verbs:
  - impersonate
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - httproutes
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fissile-router-own
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
rules:
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fissile-operator-own
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: fissile-operator-own
subjects:
- kind: ServiceAccount
  name: fissile-operator
  namespace: fission
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fissile-router-own
  namespace: fission
  labels:
    app.kubernetes.io/name: fissile
    app.kubernetes.io/component: router
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: fissile-router-own
subjects:
- kind: ServiceAccount
  name: fissile-router
  namespace: fission
