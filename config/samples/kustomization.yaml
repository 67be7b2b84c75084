# The samples that need nothing but Fissile and its Python images. Those in more/ are applied one by one.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - hello.yaml
