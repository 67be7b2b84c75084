apiVersion: fission.io/v1
kind: DeploymentConfig
name: sample-python
uid: sample-python
---
kind: ArchiveUploadSpec
name: python
include: ["app/*"]
exclude: [__pycache__/]
---
apiVersion: fission.io/v1
kind: Environment
metadata:
  name: sample-python
spec:
  version: 3
  poolsize: 1
  runtime:
    image: localhost/fissile-python:dev
  builder:
    image: localhost/fissile-python-builder:dev
---
apiVersion: fission.io/v1
kind: Package
metadata:
  name: sample-python
spec:
  environment: {name: sample-python}
  source: {url: "archive://python"}
---
apiVersion: fission.io/v1
kind: Function
metadata:
  name: flask-shop
spec:
  environment: {name: sample-python}
  package:
    packageref: {name: sample-python}
    functionName: shop.app
  requestsPerPod: 100
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata:
  name: flask-shop
spec:
  prefix: /flask
  methods: [GET]
  functionref: {type: name, name: flask-shop}
---
apiVersion: fission.io/v1
kind: Function
metadata:
  name: asgi-counter
spec:
  environment: {name: sample-python}
  package:
    packageref: {name: sample-python}
    functionName: counter.app
  requestsPerPod: 100
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata:
  name: asgi-counter
spec:
  prefix: /asgi
  methods: [GET]
  functionref: {type: name, name: asgi-counter}
