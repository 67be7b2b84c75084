apiVersion: fission.io/v1
kind: HTTPTrigger
metadata:
  name: greeter
spec:
  relativeurl: {{ quote .Values.path }}
  methods: [GET]
  functionref: {type: name, name: greeter}
