apiVersion: fission.io/v1
kind: Environment
metadata:
  name: greeter
spec:
  version: 3
  poolsize: {{ .Values.poolsize }}
  runtime:
    image: {{ quote .Values.image }}
