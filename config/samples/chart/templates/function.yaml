apiVersion: fission.io/v1
kind: Package
metadata:
  name: greeter
spec:
  deployment:
    checksum:
      sum: 6aeef81175781c62cc519d126c2c4844c3f4e0122e2e6dd3eae3f9f0b7f24067
      type: sha256
    literal: ZGVmIG1haW4oKSAtPiBzdHI6CiAgICByZXR1cm4gIkhlbGxvIGZyb20gYSBjaGFydFxuIgo=
    type: literal
  environment:
    name: greeter
---
apiVersion: fission.io/v1
kind: Function
metadata:
  name: greeter
spec:
  environment:
    name: greeter
  package:
    packageref:
      name: greeter
