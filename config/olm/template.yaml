# The parts of the ClusterServiceVersion that no other install has. config/generate.py adds the version, examples,
# Deployments, rights and webhooks, and each owned kind's name and description.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    capabilities: Basic Install
    categories: Application Runtime, Developer Tools
    description: Serverless functions on Kubernetes, with Fission's API
    operatorframework.io/suggested-namespace: fission
spec:
  displayName: Fissile
  description: |
    Fissile runs serverless functions on Kubernetes. It serves Fission's API (`fission.io/v1`) and runs Fission's
    environment images. Functions start from pools of warm pods, and are called by HTTP routes, timers, Kubernetes
    watches and message queues.

    Archives are kept on the claim `store`, and asynchronous calls and keyed state on the claim `state`. The operator
    creates both from the default storage class. Uninstalling keeps them and all of your objects.
  keywords: [serverless, functions, faas, fission]
  maturity: alpha
  minKubeVersion: 1.33.0
  provider:
    name: Fissile
  installModes:
    - {type: AllNamespaces, supported: true}
    - {type: OwnNamespace, supported: false}
    - {type: SingleNamespace, supported: false}
    - {type: MultiNamespace, supported: false}
  customresourcedefinitions:
    owned:
      - kind: Environment
        specDescriptors:
          - {path: runtime.image, displayName: Runtime image}
          - {path: builder.image, displayName: Builder image}
          - {path: poolsize, displayName: Warm pods, x-descriptors: ["urn:alm:descriptor:com.tectonic.ui:podCount"]}
          - path: resources
            displayName: Resources
            x-descriptors: ["urn:alm:descriptor:com.tectonic.ui:resourceRequirements"]
      - kind: Package
        specDescriptors:
          - {path: environment.name, displayName: Environment}
          - {path: source.url, displayName: Source URL}
          - {path: deployment.url, displayName: Deployment URL}
          - {path: buildcmd, displayName: Build command}
        statusDescriptors:
          - {path: buildstatus, displayName: Build}
      - kind: Function
        specDescriptors:
          - {path: environment.name, displayName: Environment}
          - {path: package.packageref.name, displayName: Package}
          - {path: package.functionName, displayName: Entry point}
          - {path: concurrency, displayName: Most pods, x-descriptors: ["urn:alm:descriptor:com.tectonic.ui:number"]}
        statusDescriptors:
          - {path: revision, displayName: Revision}
      - kind: HTTPTrigger
        specDescriptors:
          - {path: relativeurl, displayName: Path}
          - {path: methods, displayName: Methods}
          - {path: functionref.name, displayName: Function}
      - kind: TimeTrigger
        specDescriptors:
          - {path: cron, displayName: Schedule}
          - {path: functionref.name, displayName: Function}
      - kind: KubernetesWatchTrigger
        specDescriptors:
          - {path: type, displayName: Watched kind}
          - {path: functionref.name, displayName: Function}
      - kind: MessageQueueTrigger
        specDescriptors:
          - {path: messageQueueType, displayName: Broker}
          - {path: topic, displayName: Topic}
          - {path: secret, displayName: Credentials, x-descriptors: ["urn:alm:descriptor:io.kubernetes:Secret"]}
          - {path: functionref.name, displayName: Function}
      - kind: FunctionVersion
        specDescriptors:
          - {path: functionName, displayName: Function}
          - {path: packageDigest, displayName: Digest}
      - kind: FunctionAlias
        specDescriptors:
          - {path: functionName, displayName: Function}
          - {path: version, displayName: Version}
          - {path: secondaryVersion, displayName: Secondary version}
          - {path: weight, displayName: Weight}
      - kind: CanaryConfig
        specDescriptors:
          - {path: trigger, displayName: Route}
          - {path: oldfunction, displayName: Old function}
          - {path: newfunction, displayName: New function}
        statusDescriptors:
          - {path: status, displayName: Progress}
