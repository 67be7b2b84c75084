# Publishes the images, the bundle, the chart and one file for `kubectl apply` when a version is tagged.
# The repository's variable REGISTRY (host and path) and its secrets REGISTRY_USER and REGISTRY_PASSWORD say where.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

env:
  REGISTRY: ${{ vars.REGISTRY }}
  TAG: ${{ github.ref_name }}
  IMAGES: fissile fissile-agent fissile-python fissile-python-builder fissile-node fissile-node-builder fissile-binary fissile-go-builder

jobs:
  # Each architecture is built on a machine of its own kind, since emulation would take hours.
  images:
    strategy:
      matrix:
        include:
          - {architecture: amd64, runner: ubuntu-24.04}
          - {architecture: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: mamba-org/setup-micromamba@v2

      - name: Build the images
        run: sudo --preserve-env env "PATH=$PATH" make images

      - name: Push the images
        env:
          ARCHITECTURE: ${{ matrix.architecture }}
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          docker login --username "$REGISTRY_USER" --password-stdin "${REGISTRY%%/*}" <<<"$REGISTRY_PASSWORD"
          for image in $IMAGES; do
            docker load --input "dist/images/$image.tar"
            docker tag "localhost/$image:dev" "$REGISTRY/$image:$TAG-$ARCHITECTURE"
            docker push "$REGISTRY/$image:$TAG-$ARCHITECTURE"
          done

  release:
    needs: images
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Check that the tag is the chart's version
        run: 'grep -qxF "version: ${TAG#v}" config/helm/fissile/Chart.yaml'

      - name: Point the manifests at the published images
        run: |
          git grep -lF localhost/fissile -- config | xargs sed -i -E "s#localhost/(fissile[a-z-]*):dev#$REGISTRY/\1:$TAG#g"
          sed -i -e "s#registry: localhost#registry: $REGISTRY#" -e "s#tag: dev#tag: $TAG#" config/helm/fissile/values.yaml

      - name: Join the architectures, and push the bundle
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          docker login --username "$REGISTRY_USER" --password-stdin "${REGISTRY%%/*}" <<<"$REGISTRY_PASSWORD"
          for image in $IMAGES; do
            docker buildx imagetools create --tag "$REGISTRY/$image:$TAG" "$REGISTRY/$image:$TAG"-{amd64,arm64}
          done
          docker build --push --file config/olm/Containerfile --tag "$REGISTRY/fissile-bundle:$TAG" config

      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          mkdir dist
          kubectl kustomize config/default >dist/fissile.yaml
          kubectl kustomize config/samples >dist/hello.yaml
          helm package config/helm/fissile --destination dist
          gh release create "$TAG" --verify-tag --generate-notes dist/*
