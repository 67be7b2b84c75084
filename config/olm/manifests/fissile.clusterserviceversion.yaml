# Written by `make generate`. Do not edit.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    capabilities: Basic Install
    categories: Application Runtime, Developer Tools
    description: Serverless functions on Kubernetes, with Fission's API
    operatorframework.io/suggested-namespace: fission
    containerImage: localhost/fissile:dev
    operators.operatorframework.io/internal-objects: '["accesstickets.fission.io", "fissiontenants.fission.io", "logtickets.fission.io",
      "workflows.fission.io"]'
    alm-examples: |-
      [
        {
          "apiVersion": "fission.io/v1",
          "kind": "Environment",
          "metadata": {
            "name": "python"
          },
          "spec": {
            "version": 3,
            "poolsize": 2,
            "runtime": {
              "image": "localhost/fissile-python:dev"
            },
            "builder": {
              "image": "localhost/fissile-python-builder:dev",
              "command": "build"
            }
          }
        },
        {
          "apiVersion": "fission.io/v1",
          "kind": "Package",
          "metadata": {
            "name": "hello"
          },
          "spec": {
            "environment": {
              "name": "python"
            },
            "deployment": {
              "type": "literal",
              "literal": "ZGVmIG1haW4oKToKICAgIHJldHVybiAiSGVsbG8sIHdvcmxkIVxuIgo=",
              "checksum": {
                "type": "sha256",
                "sum": "9a530894234529dc405a7039fff2cbf9b80fd3163826321de8476e7c00bcf511"
              }
            }
          }
        },
        {
          "apiVersion": "fission.io/v1",
          "kind": "Function",
          "metadata": {
            "name": "hello"
          },
          "spec": {
            "environment": {
              "name": "python"
            },
            "package": {
              "packageref": {
                "name": "hello"
              }
            }
          }
        },
        {
          "apiVersion": "fission.io/v1",
          "kind": "HTTPTrigger",
          "metadata": {
            "name": "hello"
          },
          "spec": {
            "relativeurl": "/hello",
            "methods": [
              "GET"
            ],
            "functionref": {
              "type": "name",
              "name": "hello"
            }
          }
        },
        {
          "apiVersion": "fission.io/v1",
          "kind": "CanaryConfig",
          "metadata": {
            "name": "greeting"
          },
          "spec": {
            "trigger": "greeting",
            "oldfunction": "hello",
            "newfunction": "hello-v2",
            "weightincrement": 20,
            "duration": "1m",
            "failurethreshold": 5
          }
        },
        {
          "apiVersion": "fission.io/v1",
          "kind": "KubernetesWatchTrigger",
          "metadata": {
            "name": "billing-jobs"
          },
          "spec": {
            "type": "job",
            "labelselector": {
              "team": "billing"
            },
            "functionref": {
              "type": "name",
              "name": "hello"
            }
          }
        },
        {
          "apiVersion": "fission.io/v1",
          "kind": "MessageQueueTrigger",
          "metadata": {
            "name": "orders"
          },
          "spec": {
            "messageQueueType": "nats-jetstream",
            "topic": "orders.new",
            "errorTopic": "orders.failed",
            "maxRetries": 3,
            "metadata": {
              "natsServer": "nats://nats.default.svc:4222",
              "stream": "orders",
              "consumer": "hello"
            },
            "functionref": {
              "type": "name",
              "name": "hello"
            }
          }
        },
        {
          "apiVersion": "fission.io/v1",
          "kind": "TimeTrigger",
          "metadata": {
            "name": "mornings"
          },
          "spec": {
            "cron": "CRON_TZ=Europe/Berlin 0 7 * * MON-FRI",
            "functionref": {
              "type": "name",
              "name": "hello"
            }
          }
        }
      ]
  name: fissile.v0.1.0
spec:
  displayName: Fissile
  description: |
    Fissile runs serverless functions on Kubernetes. It serves Fission's API (`fission.io/v1`) and runs Fission's
    environment images. Functions start from pools of warm pods, and are called by HTTP routes, timers, Kubernetes
    watches and message queues.

    Archives are kept on the claim `store`, and asynchronous calls and keyed state on the claim `state`. The operator
    creates both from the default storage class. Uninstalling keeps them and all of your objects.
  keywords:
  - serverless
  - functions
  - faas
  - fission
  maturity: alpha
  minKubeVersion: 1.33.0
  provider:
    name: Fissile
  installModes:
  - type: AllNamespaces
    supported: true
  - type: OwnNamespace
    supported: false
  - type: SingleNamespace
    supported: false
  - type: MultiNamespace
    supported: false
  customresourcedefinitions:
    owned:
    - name: accesstickets.fission.io
      version: v1
      kind: AccessTicket
      displayName: AccessTicket
      description: Lets the command line call a function or move an archive, once. It writes these itself.
    - name: canaryconfigs.fission.io
      version: v1
      kind: CanaryConfig
      displayName: CanaryConfig
      description: Which route moves to which function, how fast, and when to turn back.
      specDescriptors:
      - path: trigger
        displayName: Route
        description: An HTTPTrigger with function-weights, or one that calls an alias.
      - path: oldfunction
        displayName: Old function
        description: The Function or version that loses weight, and gets it all back on failure.
      - path: newfunction
        displayName: New function
        description: The Function, or with an alias the version, that gains weight.
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
        description: Conditions
      - path: status
        displayName: Progress
        description: pending, succeeded, failed or aborted.
    - name: environments.fission.io
      version: v1
      kind: Environment
      displayName: Environment
      description: A runtime image, an optional builder image, and the size of the warm pool.
      specDescriptors:
      - path: runtime.image
        displayName: Runtime image
        description: The image of the runtime server.
      - path: builder.image
        displayName: Builder image
        description: The builder image. Without one, the Environment builds nothing.
      - path: poolsize
        displayName: Warm pods
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:podCount
        description: Warm pods to keep. Always 3 below version 3. With 0, pods are made on demand.
      - path: resources
        displayName: Resources
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:resourceRequirements
        description: Resources of the runtime container.
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
        description: Conditions
    - name: fissiontenants.fission.io
      version: v1
      kind: FissionTenant
      displayName: FissionTenant
      description: A namespace whose functions are served.
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
        description: Conditions
    - name: functionaliases.fission.io
      version: v1
      kind: FunctionAlias
      displayName: FunctionAlias
      description: Where the alias should lead. Calls follow its status, which changes once the new version has loaded.
      specDescriptors:
      - path: functionName
        displayName: Function
        description: Function
      - path: version
        displayName: Version
        description: The whole name of a FunctionVersion.
      - path: secondaryVersion
        displayName: Secondary version
        description: The version that gets the other calls.
      - path: weight
        displayName: Weight
        description: The percentage of the calls that the primary version gets. Default 100.
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
        description: Conditions
    - name: functions.fission.io
      version: v1
      kind: Function
      displayName: Function
      description: What to run, and how many pods may run it.
      specDescriptors:
      - path: environment.name
        displayName: Environment
        description: Environment
      - path: package.packageref.name
        displayName: Package
        description: Package
      - path: package.functionName
        displayName: Entry point
        description: The entry point, passed to the runtime as it is.
      - path: concurrency
        displayName: Most pods
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
        description: The most pods that a poolmgr function may have. Default 500.
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
        description: Conditions
      - path: revision
        displayName: Revision
        description: 'The revision that calls reach: a hash of the code, entry point, pod template and mounted data.'
    - name: functionversions.fission.io
      version: v1
      kind: FunctionVersion
      displayName: FunctionVersion
      description: What was published. It cannot be changed.
      specDescriptors:
      - path: functionName
        displayName: Function
        description: Function
      - path: packageDigest
        displayName: Digest
        description: '"sha256:" and the checksum of the code.'
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
        description: Conditions
    - name: httptriggers.fission.io
      version: v1
      kind: HTTPTrigger
      displayName: HTTPTrigger
      description: Which requests reach which function.
      specDescriptors:
      - path: relativeurl
        displayName: Path
        description: A whole path, which may hold {name} and {name:regex}. The function sees the path /, unless keepPrefix
          is set.
      - path: methods
        displayName: Methods
        description: The methods that match, or ANY. There is no default.
      - path: functionref.name
        displayName: Function
        description: The Function, with type "name".
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
        description: Conditions
    - name: kuberneteswatchtriggers.fission.io
      version: v1
      kind: KubernetesWatchTrigger
      displayName: KubernetesWatchTrigger
      description: Which objects' changes reach which function.
      specDescriptors:
      - path: type
        displayName: Watched kind
        description: A namespaced kind, its plural, or plural.group, in any letter case.
      - path: functionref.name
        displayName: Function
        description: The Function, with type "name".
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
        description: Conditions
    - name: logtickets.fission.io
      version: v1
      kind: LogTicket
      displayName: LogTicket
      description: A kind of its own, so that people who may only look can have it. The webhook demands the right to read
        pods' logs.
    - name: messagequeuetriggers.fission.io
      version: v1
      kind: MessageQueueTrigger
      displayName: MessageQueueTrigger
      description: Which messages reach which function, and where the answers go.
      specDescriptors:
      - path: messageQueueType
        displayName: Broker
        description: statestore, kafka, nats-jetstream, redis, redis-streams, rabbitmq or aws-sqs-queue.
      - path: topic
        displayName: Topic
        description: The topic, subject, list, stream or queue to consume.
      - path: secret
        displayName: Credentials
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes:Secret
        description: A Secret with credentials for the broker.
      - path: functionref.name
        displayName: Function
        description: The Function, with type "name".
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
        description: Conditions
    - name: packages.fission.io
      version: v1
      kind: Package
      displayName: Package
      description: Source to build, or code that is ready to run. With both, the deployment serves.
      specDescriptors:
      - path: environment.name
        displayName: Environment
        description: Environment
      - path: source.url
        displayName: Source URL
        description: Where to download a file, a zip or a tar.
      - path: deployment.url
        displayName: Deployment URL
        description: Where to download a file, a zip or a tar.
      - path: buildcmd
        displayName: Build command
        description: Overrides the Environment's build command.
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
        description: Conditions
      - path: buildstatus
        displayName: Build
        description: pending, running, succeeded, failed or none. Set it to pending to build again.
    - name: timetriggers.fission.io
      version: v1
      kind: TimeTrigger
      displayName: TimeTrigger
      description: When to call which function.
      specDescriptors:
      - path: cron
        displayName: Schedule
        description: Five fields, or six with seconds first, or a word such as @daily or "@every 5m". CRON_TZ=zone may lead.
      - path: functionref.name
        displayName: Function
        description: The Function, with type "name".
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
        description: Conditions
    - name: workflows.fission.io
      version: v1
      kind: Workflow
      displayName: Workflow
      description: Not served. It exists so that Fission's command line can list it.
  version: 0.1.0
  relatedImages:
  - name: fissile
    image: localhost/fissile:dev
  - name: fissile-agent
    image: localhost/fissile-agent:dev
  webhookdefinitions:
  - type: ValidatingAdmissionWebhook
    generateName: resources.fission.io
    deploymentName: operator
    containerPort: 443
    targetPort: 9443
    webhookPath: /validate
    failurePolicy: Ignore
    admissionReviewVersions:
    - v1
    sideEffects: None
    timeoutSeconds: 10
    rules:
    - apiGroups:
      - fission.io
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - environments
      - packages
      - functions
      - functionversions
      - functionaliases
      - httptriggers
      - timetriggers
      - messagequeuetriggers
      - canaryconfigs
    - apiGroups:
      - fission.io
      apiVersions:
      - v1
      operations:
      - DELETE
      resources:
      - environments
      - packages
      - functionversions
  - type: ValidatingAdmissionWebhook
    generateName: watches.fission.io
    deploymentName: operator
    containerPort: 443
    targetPort: 9443
    webhookPath: /validate
    failurePolicy: Fail
    admissionReviewVersions:
    - v1
    sideEffects: None
    timeoutSeconds: 10
    rules:
    - apiGroups:
      - fission.io
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - kuberneteswatchtriggers
  - type: ValidatingAdmissionWebhook
    generateName: logtickets.fission.io
    deploymentName: operator
    containerPort: 443
    targetPort: 9443
    webhookPath: /validate
    failurePolicy: Fail
    admissionReviewVersions:
    - v1
    sideEffects: None
    timeoutSeconds: 10
    rules:
    - apiGroups:
      - fission.io
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - logtickets
  install:
    strategy: deployment
    spec:
      clusterPermissions:
      - serviceAccountName: fissile-operator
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
      - serviceAccountName: fissile-router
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
      - serviceAccountName: fissile-watcher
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
      permissions:
      - serviceAccountName: fissile-operator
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
          resources:
          - serviceaccounts
          resourceNames:
          - fissile-watcher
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
        - apiGroups:
          - ''
          resources:
          - persistentvolumeclaims
          verbs:
          - get
          - create
      - serviceAccountName: fissile-router
        rules:
        - apiGroups:
          - discovery.k8s.io
          resources:
          - endpointslices
          verbs:
          - list
          - watch
      - serviceAccountName: fissile-store
        rules: []
      - serviceAccountName: fissile-state
        rules: []
      deployments:
      - name: operator
        label:
          app.kubernetes.io/name: fissile
          app.kubernetes.io/component: operator
        spec:
          replicas: 2
          strategy:
            type: RollingUpdate
            rollingUpdate:
              maxSurge: 1
              maxUnavailable: 0
          selector:
            matchLabels:
              app.kubernetes.io/name: fissile
              app.kubernetes.io/component: operator
          template:
            metadata:
              labels:
                app.kubernetes.io/component: operator
                app.kubernetes.io/name: fissile
              annotations:
                prometheus.io/port: '8080'
                prometheus.io/scrape: 'true'
            spec:
              serviceAccountName: fissile-operator
              enableServiceLinks: false
              terminationGracePeriodSeconds: 960
              securityContext:
                runAsNonRoot: true
                seccompProfile:
                  type: RuntimeDefault
              tolerations:
              - key: node.kubernetes.io/unreachable
                operator: Exists
                effect: NoExecute
                tolerationSeconds: 5
              - key: node.kubernetes.io/not-ready
                operator: Exists
                effect: NoExecute
                tolerationSeconds: 5
              topologySpreadConstraints:
              - topologyKey: kubernetes.io/hostname
                maxSkew: 1
                whenUnsatisfiable: ScheduleAnyway
                matchLabelKeys:
                - pod-template-hash
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: fissile
                    app.kubernetes.io/component: operator
              - topologyKey: topology.kubernetes.io/zone
                maxSkew: 1
                whenUnsatisfiable: ScheduleAnyway
                matchLabelKeys:
                - pod-template-hash
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: fissile
                    app.kubernetes.io/component: operator
              containers:
              - name: operator
                image: localhost/fissile:dev
                imagePullPolicy: IfNotPresent
                command:
                - /usr/local/bin/fissile-operator
                env:
                - name: POD_NAME
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.name
                - name: POD_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.namespace
                - name: FISSILE_AGENT_IMAGE
                  value: localhost/fissile-agent:dev
                - name: FISSILE_CREATE_STATE_CLAIM
                  value: 8Gi
                - name: FISSILE_CREATE_STORE_CLAIM
                  value: 8Gi
                - name: FISSILE_WEBHOOK_CERT_DIR
                  value: /tmp/k8s-webhook-server/serving-certs
                ports:
                - name: metrics
                  containerPort: 8080
                - name: gateway
                  containerPort: 10250
                - name: link
                  containerPort: 8443
                - name: webhook
                  containerPort: 9443
                readinessProbe:
                  httpGet:
                    path: /readyz
                    port: metrics
                  periodSeconds: 2
                  timeoutSeconds: 5
                livenessProbe:
                  failureThreshold: 6
                  httpGet:
                    path: /healthz
                    port: metrics
                  timeoutSeconds: 5
                resources:
                  requests:
                    cpu: 100m
                    memory: 64Mi
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                    - ALL
                  readOnlyRootFilesystem: true
                terminationMessagePolicy: FallbackToLogsOnError
      - name: router
        label:
          app.kubernetes.io/name: fissile
          app.kubernetes.io/component: router
        spec:
          replicas: 2
          strategy:
            type: RollingUpdate
            rollingUpdate:
              maxSurge: 1
              maxUnavailable: 0
          selector:
            matchLabels:
              app.kubernetes.io/name: fissile
              app.kubernetes.io/component: router
          template:
            metadata:
              labels:
                app.kubernetes.io/component: router
                app.kubernetes.io/name: fissile
                application: fission-router
                svc: router
              annotations:
                prometheus.io/port: '8080'
                prometheus.io/scrape: 'true'
            spec:
              serviceAccountName: fissile-router
              enableServiceLinks: false
              terminationGracePeriodSeconds: 960
              securityContext:
                runAsNonRoot: true
                seccompProfile:
                  type: RuntimeDefault
              tolerations:
              - key: node.kubernetes.io/unreachable
                operator: Exists
                effect: NoExecute
                tolerationSeconds: 5
              - key: node.kubernetes.io/not-ready
                operator: Exists
                effect: NoExecute
                tolerationSeconds: 5
              topologySpreadConstraints:
              - topologyKey: kubernetes.io/hostname
                maxSkew: 1
                whenUnsatisfiable: ScheduleAnyway
                matchLabelKeys:
                - pod-template-hash
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: fissile
                    app.kubernetes.io/component: router
              - topologyKey: topology.kubernetes.io/zone
                maxSkew: 1
                whenUnsatisfiable: ScheduleAnyway
                matchLabelKeys:
                - pod-template-hash
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: fissile
                    app.kubernetes.io/component: router
              containers:
              - name: router
                image: localhost/fissile:dev
                imagePullPolicy: IfNotPresent
                command:
                - /usr/local/bin/fissile-router
                env:
                - name: POD_NAME
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.name
                - name: POD_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.namespace
                - name: FISSION_INTERNAL_AUTH_SECRET
                  valueFrom:
                    secretKeyRef:
                      key: secret
                      name: fission-internal-auth
                ports:
                - name: metrics
                  containerPort: 8080
                - name: http
                  containerPort: 8888
                - name: internal
                  containerPort: 8889
                - name: peers
                  containerPort: 8891
                - name: private
                  containerPort: 8890
                readinessProbe:
                  httpGet:
                    path: /readyz
                    port: metrics
                  periodSeconds: 2
                  timeoutSeconds: 5
                livenessProbe:
                  failureThreshold: 6
                  httpGet:
                    path: /healthz
                    port: metrics
                  timeoutSeconds: 5
                resources:
                  requests:
                    cpu: 20m
                    memory: 32Mi
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                    - ALL
                  readOnlyRootFilesystem: true
                terminationMessagePolicy: FallbackToLogsOnError
                volumeMounts:
                - mountPath: /etc/fissile/tls
                  name: tls
                  readOnly: true
              volumes:
              - name: tls
                secret:
                  secretName: fissile-router-tls
      - name: store
        label:
          app.kubernetes.io/name: fissile
          app.kubernetes.io/component: store
        spec:
          replicas: 1
          strategy:
            type: RollingUpdate
            rollingUpdate:
              maxSurge: 0
              maxUnavailable: 1
          selector:
            matchLabels:
              app.kubernetes.io/name: fissile
              app.kubernetes.io/component: store
          template:
            metadata:
              labels:
                app.kubernetes.io/component: store
                app.kubernetes.io/name: fissile
              annotations:
                prometheus.io/port: '8080'
                prometheus.io/scrape: 'true'
            spec:
              serviceAccountName: fissile-store
              automountServiceAccountToken: false
              enableServiceLinks: false
              terminationGracePeriodSeconds: 30
              securityContext:
                runAsNonRoot: true
                seccompProfile:
                  type: RuntimeDefault
              tolerations:
              - key: node.kubernetes.io/unreachable
                operator: Exists
                effect: NoExecute
                tolerationSeconds: 5
              - key: node.kubernetes.io/not-ready
                operator: Exists
                effect: NoExecute
                tolerationSeconds: 5
              containers:
              - name: store
                image: localhost/fissile:dev
                imagePullPolicy: IfNotPresent
                command:
                - /usr/local/bin/fissile-store
                env:
                - name: POD_NAME
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.name
                - name: POD_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.namespace
                ports:
                - name: metrics
                  containerPort: 8080
                - name: https
                  containerPort: 8443
                readinessProbe:
                  httpGet:
                    path: /readyz
                    port: metrics
                  periodSeconds: 2
                  timeoutSeconds: 5
                livenessProbe:
                  failureThreshold: 6
                  httpGet:
                    path: /healthz
                    port: metrics
                  timeoutSeconds: 5
                resources:
                  requests:
                    cpu: 20m
                    memory: 32Mi
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                    - ALL
                  readOnlyRootFilesystem: true
                terminationMessagePolicy: FallbackToLogsOnError
                volumeMounts:
                - mountPath: /etc/fissile/tls
                  name: tls
                  readOnly: true
                - mountPath: /etc/fissile/cluster
                  name: cluster
                  readOnly: true
                - mountPath: /data
                  name: data
              volumes:
              - name: tls
                secret:
                  secretName: fissile-store-tls
              - configMap:
                  name: kube-root-ca.crt
                name: cluster
              - name: data
                persistentVolumeClaim:
                  claimName: store
      - name: state
        label:
          app.kubernetes.io/name: fissile
          app.kubernetes.io/component: state
        spec:
          replicas: 1
          strategy:
            type: RollingUpdate
            rollingUpdate:
              maxSurge: 0
              maxUnavailable: 1
          selector:
            matchLabels:
              app.kubernetes.io/name: fissile
              app.kubernetes.io/component: state
          template:
            metadata:
              labels:
                app.kubernetes.io/component: state
                app.kubernetes.io/name: fissile
              annotations:
                prometheus.io/port: '8080'
                prometheus.io/scrape: 'true'
            spec:
              serviceAccountName: fissile-state
              automountServiceAccountToken: false
              enableServiceLinks: false
              terminationGracePeriodSeconds: 960
              securityContext:
                runAsNonRoot: true
                seccompProfile:
                  type: RuntimeDefault
              tolerations:
              - key: node.kubernetes.io/unreachable
                operator: Exists
                effect: NoExecute
                tolerationSeconds: 5
              - key: node.kubernetes.io/not-ready
                operator: Exists
                effect: NoExecute
                tolerationSeconds: 5
              containers:
              - name: state
                image: localhost/fissile:dev
                imagePullPolicy: IfNotPresent
                command:
                - /usr/local/bin/fissile-state
                env:
                - name: POD_NAME
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.name
                - name: POD_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.namespace
                - name: FISSION_INTERNAL_AUTH_SECRET
                  valueFrom:
                    secretKeyRef:
                      key: secret
                      name: fission-internal-auth
                ports:
                - name: metrics
                  containerPort: 8080
                - name: functions
                  containerPort: 8893
                - name: https
                  containerPort: 8443
                readinessProbe:
                  httpGet:
                    path: /readyz
                    port: metrics
                  periodSeconds: 2
                  timeoutSeconds: 5
                livenessProbe:
                  failureThreshold: 6
                  httpGet:
                    path: /healthz
                    port: metrics
                  timeoutSeconds: 5
                resources:
                  requests:
                    cpu: 100m
                    memory: 64Mi
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                    - ALL
                  readOnlyRootFilesystem: true
                terminationMessagePolicy: FallbackToLogsOnError
                volumeMounts:
                - mountPath: /etc/fissile/tls
                  name: tls
                  readOnly: true
                - mountPath: /data
                  name: data
              volumes:
              - name: tls
                secret:
                  secretName: fissile-state-tls
              - name: data
                persistentVolumeClaim:
                  claimName: state
          progressDeadlineSeconds: 2147483647
