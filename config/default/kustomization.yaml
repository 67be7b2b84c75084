# The whole install. Deleting it erases every Fissile object in the cluster, all archives, and all stored calls and keys.
# To remove the platform and keep those, delete ../platform instead.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - claim.yaml
  - ../crds
  - ../platform
