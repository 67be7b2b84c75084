# Sends every change to a Job labelled team=billing to hello.
apiVersion: fission.io/v1
kind: KubernetesWatchTrigger
metadata:
  name: billing-jobs
spec:
  type: job
  labelselector:
    team: billing
  functionref:
    type: name
    name: hello
