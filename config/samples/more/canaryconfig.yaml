# Moves /greeting from hello to hello-v2, a fifth each minute, unless more than 5% of its calls fail.
apiVersion: fission.io/v1
kind: Function
metadata:
  name: hello-v2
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
  name: greeting
spec:
  relativeurl: /greeting
  methods: [GET]
  functionref:
    type: function-weights
    functionweights:
      hello: 100
      hello-v2: 0
---
apiVersion: fission.io/v1
kind: CanaryConfig
metadata:
  name: greeting
spec:
  trigger: greeting
  oldfunction: hello
  newfunction: hello-v2
  weightincrement: 20
  duration: 1m
  failurethreshold: 5
