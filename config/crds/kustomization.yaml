# Written by `make generate`. Do not edit.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- accesstickets.yaml
- canaryconfigs.yaml
- environments.yaml
- functionaliases.yaml
- functions.yaml
- httptriggers.yaml
- kuberneteswatchtriggers.yaml
- messagequeuetriggers.yaml
- packages.yaml
- timetriggers.yaml
- workflows.yaml
