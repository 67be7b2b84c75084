# The whole install. Deleting it erases every Fissile object in the cluster, and all archives.
# To remove the platform and keep both, delete ../platform instead.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - claim.yaml
  - ../crds
  - ../platform
