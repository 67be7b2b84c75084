apiVersion: fission.io/v1
kind: DeploymentConfig
name: sample-go
uid: sample-go
---
kind: ArchiveUploadSpec
name: go
include: ["app/*"]
exclude: ["*_test.go"]
---
apiVersion: fission.io/v1
kind: Environment
metadata:
  name: sample-go
spec:
  version: 3
  poolsize: 1
  runtime:
    image: localhost/fissile-binary:dev
  builder:
    image: localhost/fissile-go-builder:dev
---
apiVersion: fission.io/v1
kind: Package
metadata:
  name: sample-go
spec:
  environment: {name: sample-go}
  source: {url: "archive://go"}
---
apiVersion: fission.io/v1
kind: Function
metadata:
  name: go-shop
spec:
  environment: {name: sample-go}
  package:
    packageref: {name: sample-go}
    functionName: shop
  requestsPerPod: 100
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata:
  name: go-shop
spec:
  prefix: /go
  methods: [GET]
  functionref: {type: name, name: go-shop}
