apiVersion: fission.io/v1
kind: DeploymentConfig
name: sample-node
uid: sample-node
---
kind: ArchiveUploadSpec
name: node
include: ["app/*"]
exclude: [node_modules/]
---
apiVersion: fission.io/v1
kind: Environment
metadata:
  name: sample-node
spec:
  version: 3
  poolsize: 1
  runtime:
    image: localhost/fissile-node:dev
  builder:
    image: localhost/fissile-node-builder:dev
---
apiVersion: fission.io/v1
kind: Package
metadata:
  name: sample-node
spec:
  environment: {name: sample-node}
  source: {url: "archive://node"}
---
apiVersion: fission.io/v1
kind: Function
metadata:
  name: node-hello
spec:
  environment: {name: sample-node}
  package:
    packageref: {name: sample-node}
    functionName: hello
  requestsPerPod: 100
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata:
  name: node-hello
spec:
  relativeurl: /node/hello
  methods: [GET]
  functionref: {type: name, name: node-hello}
---
apiVersion: fission.io/v1
kind: Function
metadata:
  name: node-time
spec:
  environment: {name: sample-node}
  package:
    packageref: {name: sample-node}
    functionName: time
  requestsPerPod: 100
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata:
  name: node-time
spec:
  relativeurl: /node/time
  methods: [GET]
  functionref: {type: name, name: node-time}
---
apiVersion: fission.io/v1
kind: Function
metadata:
  name: node-shop
spec:
  environment: {name: sample-node}
  package:
    packageref: {name: sample-node}
    functionName: shop
  requestsPerPod: 100
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata:
  name: node-shop
spec:
  prefix: /node/shop
  methods: [GET, POST]
  functionref: {type: name, name: node-shop}
