apiVersion: fission.io/v1
kind: Environment
metadata:
  name: $RUNTIME
spec:
  version: 3
  poolsize: 1
  runtime:
    image: $RUNTIME_IMAGE
  builder:
    image: $BUILDER_IMAGE
    command: build
---
kind: ArchiveUploadSpec
name: $NAME
rootdir: src
include: ["*"]
exclude: [.env, .venv, __pycache__, node_modules]
---
apiVersion: fission.io/v1
kind: Package
metadata:
  name: $NAME
spec:
  environment: {name: $RUNTIME}
  source: {url: $ARCHIVE}
---
apiVersion: fission.io/v1
kind: Function
metadata:
  name: $NAME
spec:
  environment: {name: $RUNTIME}
  package:
    packageref: {name: $NAME}
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata:
  name: $NAME
spec:
  relativeurl: $PATH
  methods: [GET]
  functionref: {type: name, name: $NAME}
