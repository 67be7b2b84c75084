apiVersion: v2
name: fissile
description: Serverless functions on Kubernetes, with Fission's API
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
keywords: [serverless, functions, faas, fission]
