# Generated from the types in crds/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: httptriggers.fission.io
spec:
  group: fission.io
  names:
    categories:
    - fission
    kind: HTTPTrigger
    plural: httptriggers
    singular: httptrigger
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.route
      name: Route
      type: string
    - jsonPath: .spec.functionref.name
      name: Function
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
        description: An HTTP route to a function.
        properties:
          spec:
            description: Which requests reach which function.
            properties:
              auth:
                description: Let in only callers with an API key or a provider's token.
                nullable: true
                properties:
                  apiKeys:
                    description: "Keys that callers send as Authorization: Bearer or as X-API-Key."
                    nullable: true
                    properties:
                      secret:
                        description: A Secret in the trigger's namespace. Each of its values is a key.
                        type: string
                    type: object
                  jwt:
                    description: "Tokens of an OpenID provider, which callers send as Authorization: Bearer."
                    nullable: true
                    properties:
                      audience:
                        description: What a token's aud claim must be or list.
                        type: string
                      issuer:
                        description: What a token's iss claim must be.
                        type: string
                      jwksUrl:
                        description: "Where the provider publishes its keys. Default: where the issuer's OpenID configuration says."
                        type: string
                    type: object
                type: object
              corsConfig:
                description: Have the router answer CORS preflights and add CORS headers.
                nullable: true
                properties:
                  allowCredentials:
                    description: Not with the origin *.
                    type: boolean
                  allowHeaders:
                    items:
                      type: string
                    type: array
                  allowMethods:
                    description: "Default: the trigger's methods."
                    items:
                      type: string
                    type: array
                  allowOrigins:
                    description: Each is * or scheme://host[:port].
                    items:
                      type: string
                    type: array
                  exposeHeaders:
                    items:
                      type: string
                    type: array
                  maxAge:
                    description: How long a browser may keep a preflight's answer, such as 10m.
                    type: string
                type: object
              createingress:
                description: Publish the route through an Ingress.
                type: boolean
              functionref:
                description: The function that a trigger calls, in the trigger's namespace.
                properties:
                  alias:
                    description: An alias of the function, to call in place of its present spec.
                    type: string
                  functionweights:
                    additionalProperties:
                      format: int32
                      type: integer
                    description: Each Function's share of the calls, with type "function-weights".
                    nullable: true
                    type: object
                  name:
                    description: The Function, with type "name".
                    type: string
                  type:
                    description: "\"name\", or on an HTTPTrigger \"function-weights\"."
                    type: string
                  version:
                    description: >-
                      The whole name of a version of the function, to call in place of its present
                      spec.
                    type: string
                type: object
              host:
                description: "Match only this host; with no port, on any port. Default: the namespace's fission.io/default-host annotation, else any host."
                type: string
              ingressconfig:
                description: The Ingress that createingress asks for.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    nullable: true
                    type: object
                  host:
                    description: A DNS name, *.domain, or * for any host.
                    type: string
                  ingressClassName:
                    description: "The Ingress's class. Default: the install's, else the cluster's."
                    type: string
                  path:
                    type: string
                  tls:
                    description: A Secret in the router's namespace.
                    type: string
                type: object
              invocationMode:
                description: "\"async\" stores every call, answers 202, and runs it later."
                type: string
              keepPrefix:
                description: Pass the whole path to the function, not only what follows the prefix.
                type: boolean
              method:
                description: One more entry for methods.
                type: string
              methods:
                description: The methods that match, or ANY. There is no default.
                items:
                  type: string
                type: array
              prefix:
                description: A path and everything under it. It wins over relativeurl.
                type: string
              rateLimit:
                description: Answer 429 to calls above a rate.
                nullable: true
                properties:
                  burst:
                    description: "The calls that may come at once. Default: perSecond, rounded up."
                    format: int32
                    type: integer
                  by:
                    description: "Who gets a bucket: the \"route\" (the default), each \"address\", or each \"identity\" that auth finds."
                    type: string
                  perSecond:
                    description: The lasting rate of calls, from 0.001 to 1000000.
                    nullable: true
                    type: number
                type: object
              relativeurl:
                description: >-
                  A whole path, which may hold {name} and {name:regex}. The function sees the
                  path /, unless keepPrefix is set.
                type: string
              routeConfig:
                description: >-
                  Publish the route through an Ingress or an HTTPRoute. It wins over
                  createingress.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    nullable: true
                    type: object
                  gateway:
                    properties:
                      parentRefs:
                        description: The Gateways that the HTTPRoute attaches to.
                        items:
                          properties:
                            name:
                              type: string
                            namespace:
                              description: "Default: the router's namespace."
                              type: string
                            port:
                              format: int32
                              type: integer
                            sectionName:
                              type: string
                          type: object
                        type: array
                    type: object
                  hostnames:
                    items:
                      type: string
                    type: array
                  ingressClassName:
                    description: "The Ingress's class. Default: the install's, else the cluster's."
                    type: string
                  path:
                    type: string
                  provider:
                    description: "\"ingress\" or \"gateway\"."
                    type: string
                  tls:
                    description: A Secret in the router's namespace, for an Ingress.
                    type: string
                type: object
            required:
            - functionref
            type: object
          status:
            nullable: true
            properties:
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
              observedGeneration:
                format: int64
                type: integer
              route:
                description: The methods, host and path that are matched, with defaults applied.
                type: string
              routeSince:
                description: >-
                  Since when, to the microsecond, the trigger has had this host and path. Newer
                  routes of other namespaces cannot take its calls.
                format: date-time
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: HttpTrigger
        type: object
    served: true
    storage: true
    subresources:
      status: {}
