# Generated from the types in crds/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: packages.fission.io
spec:
  group: fission.io
  names:
    categories:
    - fission
    kind: Package
    plural: packages
    shortNames:
    - pkg
    singular: package
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.environment.name
      name: Environment
      type: string
    - jsonPath: .status.buildstatus
      name: Build
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: The code of one or more functions.
        properties:
          spec:
            description: Source to build, or code that is ready to run. With both, the deployment serves.
            properties:
              buildcmd:
                description: Overrides the Environment's build command.
                type: string
              deployment:
                description: Code that is ready to run.
                properties:
                  checksum:
                    description: Checked against the literal or the download.
                    properties:
                      sum:
                        description: 64 hexadecimal digits.
                        type: string
                      type:
                        description: "\"sha256\"."
                        type: string
                    type: object
                  literal:
                    description: A file, a zip or a tar, inline, of at most 256 KiB.
                    format: byte
                    type: string
                  oci:
                    description: An image that holds the code. Only for a deployment.
                    nullable: true
                    properties:
                      digest:
                        description: "\"sha256:\" and 64 hexadecimal digits. It wins over the tag."
                        type: string
                      image:
                        description: Such as registry.example/shop/cart:3. A tag is resolved once.
                        type: string
                      imagePullSecrets:
                        description: Secrets of this namespace with logins for the registry.
                        items:
                          properties:
                            name:
                              type: string
                          type: object
                        type: array
                      subPath:
                        description: "The folder or file in the image that holds the code. Default: all of it."
                        type: string
                    type: object
                  subPath:
                    description: "The folder or file in the archive at `url` that holds the code. Default: all of it."
                    type: string
                  type:
                    description: "\"literal\", \"url\" or \"oci\". Informational: the field that is filled decides."
                    type: string
                  url:
                    description: Where to download a file, a zip or a tar.
                    type: string
                type: object
              environment:
                description: The Environment that builds the source.
                properties:
                  name:
                    type: string
                  namespace:
                    description: Empty, or the namespace of the object that holds the reference.
                    type: string
                type: object
              source:
                description: Input to a build.
                properties:
                  checksum:
                    description: Checked against the literal or the download.
                    properties:
                      sum:
                        description: 64 hexadecimal digits.
                        type: string
                      type:
                        description: "\"sha256\"."
                        type: string
                    type: object
                  literal:
                    description: A file, a zip or a tar, inline, of at most 256 KiB.
                    format: byte
                    type: string
                  oci:
                    description: An image that holds the code. Only for a deployment.
                    nullable: true
                    properties:
                      digest:
                        description: "\"sha256:\" and 64 hexadecimal digits. It wins over the tag."
                        type: string
                      image:
                        description: Such as registry.example/shop/cart:3. A tag is resolved once.
                        type: string
                      imagePullSecrets:
                        description: Secrets of this namespace with logins for the registry.
                        items:
                          properties:
                            name:
                              type: string
                          type: object
                        type: array
                      subPath:
                        description: "The folder or file in the image that holds the code. Default: all of it."
                        type: string
                    type: object
                  subPath:
                    description: "The folder or file in the archive at `url` that holds the code. Default: all of it."
                    type: string
                  type:
                    description: "\"literal\", \"url\" or \"oci\". Informational: the field that is filled decides."
                    type: string
                  url:
                    description: Where to download a file, a zip or a tar.
                    type: string
                type: object
            type: object
          status:
            nullable: true
            properties:
              artifact:
                description: The last good download or build, in the store.
                nullable: true
                properties:
                  sha256:
                    description: In lower-case hexadecimal.
                    type: string
                  size:
                    description: In bytes.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
              attempts:
                description: Counts attempts at any job, so that each has a pod of its own.
                format: int64
                minimum: 0.0
                type: integer
              buildCache:
                description: What the last good build left in FISSILE_BUILD_CACHE.
                nullable: true
                properties:
                  artifact:
                    description: An archive in the store, under the Package's namespace.
                    properties:
                      sha256:
                        description: In lower-case hexadecimal.
                        type: string
                      size:
                        description: In bytes.
                        format: int64
                        minimum: 0.0
                        type: integer
                    type: object
                  imageDigest:
                    description: For an image, the digest that its name stood for.
                    type: string
                  input:
                    description: A hash of the URL and checksum, or of the source, command and builder image.
                    type: string
                type: object
              buildlog:
                description: The end of the last build's output.
                type: string
              buildstatus:
                description: pending, running, succeeded, failed or none. Set it to pending to build again.
                type: string
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              contentHash:
                description: The sha256 of the code that is served.
                type: string
              copies:
                description: The archives that a takeover has copied from Fission's storage.
                items:
                  description: An archive in the store that stands for a URL.
                  properties:
                    artifact:
                      description: An archive in the store, under the Package's namespace.
                      properties:
                        sha256:
                          description: In lower-case hexadecimal.
                          type: string
                        size:
                          description: In bytes.
                          format: int64
                          minimum: 0.0
                          type: integer
                      type: object
                    url:
                      type: string
                  type: object
                type: array
              inheritedBuild:
                description: >-
                  What Fission had built of the source, until the operator has entered it in
                  `recent`.
                nullable: true
                properties:
                  artifact:
                    description: An archive in the store, under the Package's namespace.
                    properties:
                      sha256:
                        description: In lower-case hexadecimal.
                        type: string
                      size:
                        description: In bytes.
                        format: int64
                        minimum: 0.0
                        type: integer
                    type: object
                  generation:
                    description: The generation of the spec whose source was built.
                    format: int64
                    type: integer
                type: object
              job:
                description: The download or build that is due, is running, or has failed.
                nullable: true
                properties:
                  failures:
                    description: Attempts in a row that failed.
                    format: int64
                    minimum: 0.0
                    type: integer
                  message:
                    type: string
                  notBefore:
                    description: The current attempt does not start before this.
                    format: date-time
                    nullable: true
                    type: string
                  pod:
                    description: The pod of the current attempt. Empty once the job has failed for good.
                    type: string
                  reason:
                    description: Why the last attempt failed, in one word.
                    type: string
                  setup:
                    description: A hash of the input and of the settings that it runs with.
                    type: string
                type: object
              lastUpdateTimestamp:
                description: >-
                  Time is a wrapper around time.Time which supports correct marshaling to YAML
                  and JSON.  Wrappers are provided for many of the factory methods that the time
                  package offers.
                format: date-time
                nullable: true
                type: string
              observedGeneration:
                format: int64
                type: integer
              recent:
                description: >-
                  Recent downloads and builds, newest first. Going back to one of them makes
                  nothing anew.
                items:
                  description: What a download or a build gave.
                  properties:
                    artifact:
                      description: An archive in the store, under the Package's namespace.
                      properties:
                        sha256:
                          description: In lower-case hexadecimal.
                          type: string
                        size:
                          description: In bytes.
                          format: int64
                          minimum: 0.0
                          type: integer
                      type: object
                    imageDigest:
                      description: For an image, the digest that its name stood for.
                      type: string
                    input:
                      description: A hash of the URL and checksum, or of the source, command and builder image.
                      type: string
                  type: object
                type: array
              source:
                description: The current source, as builds take it from the store.
                nullable: true
                properties:
                  sha256:
                    description: In lower-case hexadecimal.
                    type: string
                  size:
                    description: In bytes.
                    format: int64
                    minimum: 0.0
                    type: integer
                type: object
            type: object
        required:
        - spec
        title: Package
        type: object
    served: true
    storage: true
    subresources:
      status: {}
