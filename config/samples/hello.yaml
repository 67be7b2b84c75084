# A Python function at /hello. The objects may be applied in any order.
apiVersion: fission.io/v1
kind: Environment
metadata:
  name: python
spec:
  version: 3
  poolsize: 2
  runtime:
    image: localhost/fissile-python:dev
  builder:
    image: localhost/fissile-python-builder:dev
    command: build
---
apiVersion: fission.io/v1
kind: Package
metadata:
  name: hello
spec:
  environment:
    name: python
  deployment:
    type: literal
    # def main():
    #     return "Hello, world!\n"
    literal: ZGVmIG1haW4oKToKICAgIHJldHVybiAiSGVsbG8sIHdvcmxkIVxuIgo=
    checksum:
      type: sha256
      sum: 9a530894234529dc405a7039fff2cbf9b80fd3163826321de8476e7c00bcf511
---
apiVersion: fission.io/v1
kind: Function
metadata:
  name: hello
spec:
  environment:
    name: python
  package:
    packageref:
      name: hello
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata:
  name: hello
spec:
  relativeurl: /hello
  methods: [GET]
  functionref:
    type: name
    name: hello
