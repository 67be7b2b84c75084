kind: ArchiveUploadSpec
name: greeter
include: [greeter.py]
---
apiVersion: fission.io/v1
kind: Package
metadata:
  name: greeter
spec:
  environment: {name: greeter}
  deployment: {url: "archive://greeter"}
---
apiVersion: fission.io/v1
kind: Function
metadata:
  name: greeter
spec:
  environment: {name: greeter}
  package:
    packageref: {name: greeter}
