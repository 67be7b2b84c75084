image:
  # Holds the images fissile and fissile-agent.
  registry: localhost
  tag: dev
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace, for the platform's own pods.
  pullSecrets: []

# The namespaces whose functions are served. Empty means all. `fissile tenant enable` adds others.
namespaces: []

# Set by `fissile takeover` for as long as Fission runs in the same namespace. See docs/moving-from-fission.md.
besideFission: false

# Every component also takes the usual settings of a pod, such as podLabels, affinity, tolerations, securityContext and
# extraVolumes: docs/install.md lists them. `env` is a map, and docs/operations.md lists its settings.
operator:
  replicas: 2
  resources:
    # With a smaller share of a busy node, the leader can fail to renew its Lease in time.
    requests: {cpu: 100m, memory: 64Mi}
  env: {}
  # For a control plane that cannot reach pod addresses, or only some ports.
  hostNetwork: false
  # webhookPort: 9443
  # gatewayPort: 10250

router:
  replicas: 2
  resources:
    requests: {cpu: 20m, memory: 32Mi}
  env: {}
  # The address ranges (CIDR) of proxies whose X-Forwarded-* headers are believed.
  trustedProxies: []
  service:
    type: ClusterIP
    annotations: {}
    # nodePort: 31314
    # portName: http

store:
  # With S3. A volume serves one store.
  # replicas: 2
  resources:
    requests: {cpu: 20m, memory: 32Mi}
  env: {}
  serviceAccount:
    create: true
    name: fissile-store
    # Such as eks.amazonaws.com/role-arn.
    annotations: {}

# Keeps asynchronous calls, dead letters, built-in topics and keyed state.
state:
  enabled: true
  # With PostgreSQL. A volume has one writer.
  # replicas: 2
  # resources:
  #   requests: {cpu: 100m, memory: 64Mi}
  env: {}
  # The data is in SQLite on a claim, which outlives the release, unless `postgres.urlSecret` is set.
  storage:
    size: 8Gi
    # Empty means that of the archives: `storage.storageClassName`, or the cluster's default class.
    storageClassName: ""
    existingClaim: ""
  postgres:
    # A Secret, and its key that holds postgres://USER:PASSWORD@HOST/DATABASE.
    urlSecret: ""
    urlKey: url

# Defaults for all function, build and download pods.
functionPods:
  labels: {}
  annotations: {}
  # Part of a pod's spec: nodeSelector, tolerations, affinity, priorityClassName, imagePullSecrets and so on.
  spec: {}
  # Requests and limits of Fissile's own container in those pods.
  agentResources: {}

# A policy for each component, with which it works in a namespace that denies all traffic by default.
# Policies add up, so narrow these or turn them off if you write your own.
networkPolicy:
  enabled: true
  # The peers that may reach the router's public port, and the metrics. Empty means all.
  routerFrom: []
  metricsFrom: []
  # More rules, such as for the ports of a sidecar.
  extraIngress: []
  # Empty admits all, since the addresses of the API server, the brokers and the bucket are not known here.
  egress: []

storage:
  # Archives live on a claim, which outlives the release, unless `s3.bucket` is set.
  size: 8Gi
  # Empty means the cluster's default class.
  storageClassName: ""
  existingClaim: ""
  # The group that owns this volume and the state service's. Left out on OpenShift, which assigns one, and when null.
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

# Traces, under Fission's names. See docs/tracing.md.
openTelemetry:
  # HOST:PORT or a URL. Empty means that nothing is traced.
  otlpCollectorEndpoint: ""
  # Or http/protobuf.
  otlpProtocol: grpc
  # No TLS. A URL's scheme overrides this.
  otlpInsecure: true
  # A Secret whose ca.crt has signed the collector's certificate. Empty means the public authorities.
  otlpCaSecret: ""
  # NAME=VALUE,NAME=VALUE. For credentials, name a Secret instead, and its key that holds such a text.
  otlpHeaders: ""
  otlpHeadersSecret: ""
  otlpHeadersKey: headers
  tracesSampler: parentbased_traceidratio
  tracesSamplingRate: "0.1"
