apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: yarnclusters.laycan.dev
spec:
  group: laycan.dev
  names:
    categories:
    - laycan
    kind: YarnCluster
    plural: yarnclusters
    singular: yarncluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.active
      name: Active
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.adapter
      name: Adapter
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A YARN cluster in which laycan finds applications' masters.
        properties:
          spec:
            description: >-
              Where the cluster is, and how to talk to it. The ConfigMaps and Secrets that it
              names are in the operator's namespace.
            properties:
              access:
                description: "Who may call this cluster's routes: with `Kubernetes` (the default), those whose token RBAC allows; with `Anonymous`, anyone who can reach the operator."
                enum:
                - Kubernetes
                - Anonymous
                - null
                nullable: true
                type: string
              authentication:
                description: "Who laycan is to Hadoop. Default: nobody, which Hadoop calls `dr.who`."
                nullable: true
                properties:
                  basic:
                    description: A user name and password, as gateways such as Knox ask for.
                    nullable: true
                    properties:
                      secretName:
                        description: A Secret with the keys `username` and `password`.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - secretName
                    type: object
                  kerberos:
                    description: SPNEGO with a keytab.
                    nullable: true
                    properties:
                      kdcs:
                        description: The realm's KDCs, each `host` or `host:port`, reached over TCP.
                        items:
                          maxLength: 260
                          pattern: ^[^\s/@]+$
                          type: string
                        maxItems: 8
                        minItems: 1
                        type: array
                      principal:
                        description: "Whom to sign in as, such as `laycan@EXAMPLE.COM`. Default: the keytab's first principal."
                        maxLength: 512
                        minLength: 1
                        nullable: true
                        type: string
                      secretName:
                        description: A Secret with the key `keytab`.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      servicePrincipal:
                        description: >-
                          The ResourceManagers' principal. Default `HTTP/_HOST`, with the host of each
                          address.
                        maxLength: 512
                        minLength: 1
                        nullable: true
                        type: string
                    required:
                    - kdcs
                    - secretName
                    type: object
                  userName:
                    description: Sent as `user.name`, which Hadoop's simple mode believes.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set exactly one of userName, basic and kerberos
                  rule: "[has(self.userName), has(self.basic), has(self.kerberos)].exists_one(set, set)"
              caBundle:
                description: PEM certificates to trust for `https` addresses, in place of the system's.
                nullable: true
                properties:
                  configMapName:
                    description: The ConfigMap that holds them.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  key:
                    description: Their key. Default `ca.crt`.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                  secretName:
                    description: The Secret that holds them.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set exactly one of configMapName and secretName
                  rule: has(self.configMapName) != has(self.secretName)
              namespaceSelector:
                description: "The namespaces whose Reservations may link to this cluster's applications. Default: all."
                nullable: true
                properties:
                  matchExpressions:
                    description: >-
                      matchExpressions is a list of label selector requirements. The requirements are
                      ANDed.
                    items:
                      description: >-
                        A label selector requirement is a selector that contains values, a key, and an
                        operator that relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies to.
                          type: string
                        operator:
                          description: >-
                            operator represents a key's relationship to a set of values. Valid operators
                            are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: >-
                            values is an array of string values. If the operator is In or NotIn, the values
                            array must be non-empty. If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: >-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the
                      matchLabels map is equivalent to an element of matchExpressions, whose key field is
                      "key", the operator is "In", and the values array contains only "value". The
                      requirements are ANDed.
                    type: object
                type: object
              proxy:
                description: How pages are fetched from applications' masters.
                nullable: true
                properties:
                  allowedPaths:
                    description: "The only paths that may be fetched, since some masters kill jobs on a GET. `*` is one segment, and a final `**` is any number. Default: `/Reef/v1/Driver`, `/api/v1/**` (Spark) and `/ws/v1/mapreduce/**`. An empty list turns the proxy off."
                    items:
                      maxLength: 256
                      pattern: ^(/([^/*]+|\*))*(/|/\*\*|/[^/*]+|/\*)$
                      type: string
                    maxItems: 64
                    nullable: true
                    type: array
                  timeoutSeconds:
                    description: "How long a master may take to begin a page, in seconds. Default: 8."
                    format: int32
                    maximum: 300.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  url:
                    description: "The address of YARN's web proxy, if it runs apart from the ResourceManagers. Default: `yarn.web-proxy.address` in `yarnSite`."
                    maxLength: 512
                    nullable: true
                    pattern: ^https?://[^@?#\s]+$
                    type: string
                type: object
              resourceManagers:
                description: >-
                  The web address of every ResourceManager, such as
                  `http://rm1.example.com:8088`, in any order. Behind a gateway it includes the gateway's path.
                items:
                  maxLength: 512
                  pattern: ^https?://[^@?#\s]+$
                  type: string
                maxItems: 16
                minItems: 1
                nullable: true
                type: array
              restPrefix:
                description: >-
                  The path of the REST API under each address. Default `/ws/v1/cluster`; Knox has
                  `/v1/cluster`.
                maxLength: 256
                nullable: true
                pattern: ^/[A-Za-z0-9/_-]*$
                type: string
              yarnSite:
                description: The cluster's `yarn-site.xml`, from which to read the addresses instead.
                nullable: true
                properties:
                  configMapName:
                    description: The ConfigMap's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  key:
                    description: The file's key. Default `yarn-site.xml`.
                    maxLength: 253
                    minLength: 1
                    nullable: true
                    type: string
                required:
                - configMapName
                type: object
            type: object
            x-kubernetes-validations:
            - message: set exactly one of resourceManagers and yarnSite
              rule: has(self.resourceManagers) != has(self.yarnSite)
            - message: "access: Anonymous would lend the credentials in a Secret to every caller"
              rule: "!has(self.access) || self.access != 'Anonymous' || !has(self.authentication) || has(self.authentication.userName)"
          status:
            default:
              observedGeneration: -1
            description: What laycan last saw of the cluster.
            nullable: true
            properties:
              active:
                description: The address of the active ResourceManager.
                nullable: true
                type: string
              adapter:
                description: "The adapter that reads its answers: `hadoop-2.2`, `hadoop-2.3`, `hadoop-2.8` or `hadoop-3`."
                nullable: true
                type: string
              conditions:
                description: "`Ready`: a ResourceManager is active and answers. `Stalled`: the spec, or what it names, cannot be used."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed. If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: The generation of the spec that this status is about.
                format: int64
                nullable: true
                type: integer
              resourceManagers:
                description: Every ResourceManager's address, as read from the spec or from `yarn-site.xml`.
                items:
                  type: string
                type: array
              version:
                description: The Hadoop version that it runs.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: YarnCluster
        type: object
    served: true
    storage: true
    subresources:
      status: {}
