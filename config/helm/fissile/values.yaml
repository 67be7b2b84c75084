image:
  # Holds the images fissile and fissile-agent.
  registry: localhost
  tag: dev
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace, for the platform's own pods.
  pullSecrets: []

# The namespaces whose functions are served. Empty means all.
namespaces: []

# Every component takes replicas (except the store), resources, env, envFrom, podAnnotations, nodeSelector,
# tolerations and priorityClassName. `env` is a map; docs/operations.md lists the settings.
operator:
  replicas: 2
  resources:
    # With a smaller share of a busy node, the leader can fail to renew its Lease in time.
    requests: {cpu: 100m, memory: 64Mi}
  env: {}

router:
  replicas: 2
  resources:
    requests: {cpu: 20m, memory: 32Mi}
  env: {}
  service:
    type: ClusterIP
    annotations: {}
    # nodePort: 31314

store:
  resources:
    requests: {cpu: 10m, memory: 32Mi}
  env: {}

storage:
  # Archives live on a claim, which outlives the release, unless `s3.bucket` is set.
  size: 8Gi
  # Empty means the cluster's default class.
  storageClassName: ""
  existingClaim: ""
  # The group that owns the volume. Left out on OpenShift, which assigns one, and when null.
  fsGroup: 65532
  s3:
    bucket: ""
    prefix: ""
    # Empty means AWS.
    endpoint: ""
    region: ""
    # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
    credentialsSecret: ""

monitoring:
  # These two need the Prometheus Operator.
  podMonitor: false
  alerts: false
  # ConfigMaps labelled for Grafana's dashboard sidecar.
  dashboards: false
  # Added to all three, for Prometheus's selectors.
  labels: {}
