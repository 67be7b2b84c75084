# Every right that Fissile holds, and why. The chart, config/platform, the OLM bundle and docs/rights.md come from here.
#
# By service account, then by scope:
#   served    in each namespace whose functions are served
#   cluster   on objects that have no namespace
#   own       in the namespace that Fissile is installed in
# A rule with `olm: true` is granted only in the OLM bundle, and one with `olm: false` only elsewhere.

operator:
  served:
    - apiGroups: [fission.io]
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
      verbs: [get, list, watch]
      reason: Runs a controller for each kind, and checks references at admission.
    - apiGroups: [fission.io]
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
      verbs: [patch]
      reason: Reports conditions, builds and checkpoints.
    - apiGroups: [fission.io]
      resources: [packages]
      verbs: [create, patch, delete]
      reason: Keeps a Package for each Function that carries its code inline.
    - apiGroups: [fission.io]
      resources: [functionversions]
      verbs: [create, delete]
      reason: Publishes and collects the versions of a Function that has `versioning`.
    - apiGroups: [fission.io]
      resources: [functionaliases]
      verbs: [patch, delete]
      reason: Labels an alias, and makes its Function its owner. Some clusters allow that only to those who may delete it.
    - apiGroups: [apps]
      resources: [controllerrevisions]
      verbs: [get, create, delete]
      reason: Records the releases that a Function can fall back on or be rolled back to.
    - apiGroups: [fission.io]
      resources: [httptriggers]
      verbs: [patch]
      reason: Moves the weights of a canary.
    - apiGroups: [fission.io]
      resources: [accesstickets, logtickets]
      verbs: [get, list, watch, delete]
      reason: Redeems the tickets by which the command line proves a user's rights.
    - apiGroups: [""]
      resources: [pods]
      verbs: [get, list, watch, create, patch, delete]
      reason: Runs pools, builds and downloads, labels a pod once it is loaded, gives a spare build pod its source, and keeps pods off a lost node.
    - apiGroups: [""]
      resources: [events]
      verbs: [list]
      reason: Reads why a pod does not start, when only an Event says so.
    - apiGroups: [""]
      resources: [limitranges, resourcequotas]
      verbs: [list, watch]
      reason: Fits the resources of its own containers to the namespace's rules.
    - apiGroups: [""]
      resources: [serviceaccounts]
      verbs: [list, watch]
      reason: Finds the accounts that are labelled as open to functions.
    - apiGroups: [""]
      resources: [pods/log]
      verbs: [get]
      reason: Stores functions' logs, reads a build's result, copies the end of a build's or a failed load's log into status, and asks whether a silent node still answers.
    - apiGroups: [""]
      resources: [secrets]
      verbs: [get, list, watch, create, patch, delete]
      reason: Gives functions and queue triggers the Secrets that they name, hashes API keys for the routers, and issues each Environment's certificate.
    - apiGroups: [""]
      resources: [configmaps]
      verbs: [get, list, watch, create, patch, delete]
      reason: Gives functions the ConfigMaps that they name, and saves each watch trigger's index.
    - apiGroups: [""]
      resources: [services]
      verbs: [list, watch, create, patch, delete]
      reason: Gives each newdeploy and container function a Service.
    - apiGroups: [apps]
      resources: [deployments]
      verbs: [list, watch, create, patch, delete]
      reason: Runs and scales newdeploy and container functions.
    - apiGroups: [autoscaling]
      resources: [horizontalpodautoscalers]
      verbs: [list, watch, create, patch, delete]
      reason: Scales newdeploy and container functions on their metrics.
    - apiGroups: [networking.k8s.io]
      resources: [networkpolicies]
      verbs: [list, watch, create, patch, delete]
      reason: Keeps all but the platform away from function pods, and lets them reach the store.
    - apiGroups: [events.k8s.io]
      resources: [events]
      verbs: [create, patch]
      reason: Records what changed, and why.
  cluster:
    - apiGroups: [""]
      resources: [namespaces]
      verbs: [get, list, watch]
      reason: Reads a namespace's Pod Security level, default host and strictness about references.
    - apiGroups: [fission.io]
      resources: [fissiontenants]
      verbs: [list, watch]
      reason: Learns which namespaces a limited install serves.
    - apiGroups: [fission.io]
      resources: [fissiontenants/status]
      verbs: [patch]
      reason: Reports whether a tenant's namespace is served, and why not.
    - apiGroups: [authorization.k8s.io]
      resources: [subjectaccessreviews]
      verbs: [create]
      reason: Checks that the author of a watch trigger may read what it watches, and that of a LogTicket the logs of pods.
    - apiGroups: [admissionregistration.k8s.io]
      resources: [validatingwebhookconfigurations]
      resourceNames: [fissile]
      verbs: [list, watch, patch]
      olm: false
      reason: Writes its CA into its own webhook configuration.
  own:
    - apiGroups: [coordination.k8s.io]
      resources: [leases]
      verbs: [get, create, patch]
      reason: Elects the leader.
    - apiGroups: [""]
      resources: [pods, pods/log]
      verbs: [get]
      reason: Asks whether the API server reaches its own node, before it takes another for lost.
    - apiGroups: [events.k8s.io]
      resources: [events]
      verbs: [create, patch]
      reason: Records that the store's volume is nearly full, and what was removed from it.
    - apiGroups: [""]
      resources: [secrets]
      verbs: [get, list, watch, create, patch]
      reason: Keeps the CA, the platform's certificates and the signing secret.
    - apiGroups: [""]
      resources: [serviceaccounts]
      resourceNames: [fissile-watcher]
      verbs: [impersonate]
      reason: Runs watch triggers with that account's rights instead of its own.
    - apiGroups: [networking.k8s.io]
      resources: [ingresses]
      verbs: [get, list, watch, create, patch, delete]
      reason: Publishes a route through an Ingress on request.
    - apiGroups: [gateway.networking.k8s.io]
      resources: [httproutes]
      verbs: [get, list, watch, create, patch, delete]
      reason: Publishes a route through a Gateway on request.
    - apiGroups: [""]
      resources: [persistentvolumeclaims]
      verbs: [get, create]
      olm: true
      reason: Creates the PVCs of the store and the state service, which a bundle cannot carry.

router:
  served:
    - apiGroups: [fission.io]
      resources: [functions, functionversions, functionaliases, httptriggers]
      verbs: [list, watch]
      reason: Builds its route table.
  cluster:
    - apiGroups: [""]
      resources: [namespaces]
      verbs: [list, watch]
      reason: Reads a namespace's default host.
    - apiGroups: [fission.io]
      resources: [fissiontenants]
      verbs: [list, watch]
      reason: Learns which namespaces a limited install serves.
  own:
    - apiGroups: [discovery.k8s.io]
      resources: [endpointslices]
      verbs: [list, watch]
      reason: Finds the operator's replicas and the other routers.

# An administrator adds kinds with a ClusterRole labelled fission.io/aggregate-to-watcher: "true".
watcher:
  served:
    - apiGroups: [""]
      resources: [pods, services, replicationcontrollers, configmaps]
      verbs: [list, watch]
      reason: Watch triggers may name these kinds.
    - apiGroups: [apps]
      resources: [deployments, replicasets, statefulsets, daemonsets]
      verbs: [list, watch]
      reason: Watch triggers may name these kinds.
    - apiGroups: [batch]
      resources: [jobs, cronjobs]
      verbs: [list, watch]
      reason: Watch triggers may name these kinds.
