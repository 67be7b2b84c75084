# Shapes that command lines write and that people write by hand. All of them must be admitted.
apiVersion: fission.io/v1
kind: Environment
metadata: {name: stubs, creationTimestamp: null}
spec:
  version: 3
  imagepullsecret: ""
  keeparchive: false
  resources: {}
  builder:
    container: {resources: {}}
    podspec:
      containers: [{name: builder, resources: {}}]
  runtime:
    image: PYTHON_IMAGE
    container:
      name: ""
      env: [{name: FROM, value: a stub}]
    podspec:
      containers: [{name: stubs, resources: {}}]
      imagePullSecrets: [{}]
status: {}
---
apiVersion: fission.io/v1
kind: Package
metadata: {name: code}
spec:
  environment: {name: stubs, namespace: ""}
  source: {checksum: {}}
  deployment:
    type: literal
    checksum: {}
    # Answers "hello from " and the variable FROM.
    literal: aW1wb3J0IG9zCmRlZiBtYWluKCk6IHJldHVybiAnaGVsbG8gZnJvbSAnICsgb3MuZW52aXJvblsnRlJPTSddCg==
status: {buildstatus: failed, lastUpdateTimestamp: null}
---
apiVersion: fission.io/v1
kind: Package
metadata: {name: unbuilt}
spec:
  environment: {name: stubs}
  source: {checksum: {}}
  deployment: {type: url, url: "archive://app-Qx7Z", checksum: {}}
---
apiVersion: v1
kind: Secret
metadata: {name: key}
---
apiVersion: fission.io/v1
kind: Function
metadata: {name: generated}
spec:
  InvokeStrategy:
    StrategyType: execution
    ExecutionStrategy: {ExecutorType: poolmgr, MinScale: 2, MaxScale: 0, TargetCPUPercent: 0, SpecializationTimeout: 0}
  environment: {name: stubs}
  package:
    packageref: {name: code, namespace: "", resourceversion: "1"}
  secrets: [{name: key, namespace: ""}]
  configmaps: null
  env: null
  resources: {}
---
apiVersion: fission.io/v1
kind: Function
metadata: {name: "2017"}
spec:
  environmentName: stubs
  deployment:
    type: literal
    # Defines old(), which answers "inline".
    literal: ZGVmIG9sZCgpOiByZXR1cm4gJ2lubGluZScK
    entrypoint: main.old
---
apiVersion: fission.io/v1
kind: Function
metadata: {name: box}
spec:
  InvokeStrategy:
    ExecutionStrategy: {ExecutorType: container, MaxScale: 1}
  environment: {name: "", namespace: ""}
  package: {}
  secrets: null
  podspec:
    containers: [{name: box, image: PYTHON_IMAGE, ports: [{containerPort: 8888}]}]
    imagePullSecrets: [{}]
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata: {name: generated}
spec:
  functionref: {type: name, name: generated, functionweights: null}
  createingress: false
  ingressconfig: {annotations: null, host: "*", path: "/a/{id}", tls: ""}
  host: ""
  method: ""
  methods: [GET]
  prefix: ""
  relativeurl: /NAMESPACE/generated
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata: {name: by-hand}
spec:
  functionref: {type: name, name: generated}
  method: POST
  prefix: /NAMESPACE/by-hand
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata: {name: "2017"}
spec:
  functionref: {type: name, name: "2017"}
  host: ""
  method: GET
  relativeurl: /NAMESPACE/2017
---
apiVersion: fission.io/v1
kind: TimeTrigger
metadata: {name: yearly}
spec:
  cron: "@yearly"
  functionref: {type: name, name: generated, functionweights: null}
---
apiVersion: fission.io/v1
kind: MessageQueueTrigger
metadata: {name: no-kind}
spec:
  functionref: {type: name, name: generated}
  messageQueueType: kafka
  topic: orders
  respTopic: ""
