apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.laycan.dev
spec:
  group: laycan.dev
  names:
    categories:
    - laycan
    kind: Queue
    plural: queues
    shortNames:
    - lcq
    singular: queue
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.parentName
      name: Parent
      type: string
    - jsonPath: .status.summary
      name: Booked/Guaranteed
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.capacityVector
      name: Capacity
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Oversubscribed')].status
      name: Oversubscribed
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A pool of capacity, or a share of one, that Reservations book.
        properties:
          spec:
            description: The queue's share of its parent, and who may book it.
            properties:
              bookUpTo:
                description: >-
                  Whether bookings here may fill the `Guaranteed` capacity or the `Maximum`.
                  Inherited; defaults to `Guaranteed`.
                enum:
                - Guaranteed
                - Maximum
                - null
                nullable: true
                type: string
              budget:
                description: "How many hours the queue, with all below it, may spend in a period: booked, used or not, and borrowed. Past it nothing new is booked or lent, and nothing is stopped."
                nullable: true
                properties:
                  hours:
                    additionalProperties:
                      allOf:
                      - minProperties: 1
                      - maxProperties: 0
                      - minItems: 1
                      - maxItems: 0
                      maxLength: 32
                      minimum: 0.0
                      not:
                        enum:
                        - true
                        - false
                      pattern: "^ *\\+?([0-9]+\\.?[0-9]*|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})? *$|^$ hint: write 2, 500m or 10Gi, with no B, space or minus"
                      x-kubernetes-preserve-unknown-fields: true
                    description: "For each resource that is limited: its quantity times hours. 8 GPUs for 12 hours are 96."
                    maxProperties: 16
                    minProperties: 1
                    type: object
                  period:
                    description: "It renews at midnight: each `Day`, each `Week` on Monday, or on the first of each `Month`."
                    enum:
                    - Day
                    - Week
                    - Month
                    type: string
                  timeZone:
                    description: The IANA time zone of that midnight, such as Europe/Berlin. Defaults to UTC.
                    maxLength: 64
                    minLength: 1
                    nullable: true
                    type: string
                required:
                - hours
                - period
                type: object
              capacity:
                additionalProperties:
                  allOf:
                  - minProperties: 1
                  - maxProperties: 0
                  - minItems: 1
                  - maxItems: 0
                  maxLength: 32
                  minimum: 0.0
                  not:
                    enum:
                    - true
                    - false
                  pattern: "^ *\\+?([0-9]+\\.?[0-9]*|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2}|%|w)? *$|^$ hint: write 2, 10Gi, 50% or 2w, with no B, space or minus"
                  x-kubernetes-preserve-unknown-fields: true
                description: "What the queue is guaranteed, for each resource: an absolute quantity (16, 2Ti), a percentage (40%) of what the siblings' absolutes leave, or a weight (2w) in what the percentages leave. The key `default` covers the parent's other resources, which otherwise get 0. A root declares absolute quantities, or takes a share of its nodes (by default, all)."
                maxProperties: 256
                type: object
              capacityWindows:
                description: >-
                  Another capacity for a time, such as for maintenance or a loan. Windows may not
                  overlap. The queue's children are split anew inside each.
                items:
                  properties:
                    capacity:
                      additionalProperties:
                        allOf:
                        - minProperties: 1
                        - maxProperties: 0
                        - minItems: 1
                        - maxItems: 0
                        maxLength: 32
                        minimum: 0.0
                        not:
                          enum:
                          - true
                          - false
                        pattern: "^ *\\+?([0-9]+\\.?[0-9]*|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2}|%|w)? *$|^$ hint: write 2, 10Gi, 50% or 2w, with no B, space or minus"
                        x-kubernetes-preserve-unknown-fields: true
                      description: >-
                        The capacity meanwhile, in the form of `spec.capacity`. A resource that it does
                        not cover keeps its usual capacity. On a root, a percentage is of its nodes or
                        of what it declares.
                      maxProperties: 256
                      type: object
                    end:
                      description: When the usual capacity returns.
                      format: date-time
                      type: string
                    start:
                      description: When the window opens.
                      format: date-time
                      type: string
                  required:
                  - capacity
                  - end
                  - start
                  type: object
                  x-kubernetes-validations:
                  - message: end must be after start
                    rule: self.start < self.end
                maxItems: 32
                type: array
              colocateBy:
                description: "Roots with `placement: Nodes` only. The `colocateBy` of a Reservation that has none."
                items:
                  type: string
                maxItems: 8
                type: array
              defaultDuration:
                description: >-
                  How long a workload is booked for, if it gives neither a duration nor a time
                  limit. Inherited.
                maxLength: 32
                minLength: 2
                nullable: true
                pattern: "^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$|^$ hint: write 45s, 1h30m or 3d"
                type: string
              devices:
                description: >-
                  Roots with a `nodeSelector` only. The devices of Dynamic Resource Allocation
                  that count as a resource of their nodes.
                items:
                  properties:
                    attributes:
                      additionalProperties:
                        type: string
                      description: "Only the devices that have these attribute values, such as `type: gpu`. Write a number or a boolean in quotes. They should pick the same devices as the class's selectors do."
                      maxProperties: 16
                      type: object
                    deviceClassName:
                      description: A pod's claims on this DeviceClass count as that resource.
                      maxLength: 253
                      minLength: 1
                      type: string
                    driver:
                      description: The driver whose ResourceSlices list them, such as gpu.nvidia.com.
                      maxLength: 63
                      minLength: 1
                      type: string
                    resource:
                      description: The name under which they are booked, such as nvidia.com/gpu.
                      maxLength: 317
                      minLength: 1
                      type: string
                  required:
                  - deviceClassName
                  - driver
                  - resource
                  type: object
                maxItems: 16
                type: array
              disruptionBudgets:
                description: "Roots only. When a PodDisruptionBudget refuses an eviction and no other pod would do: `Respect` it (the default) and mark the booking `AtRisk`, or `Override` it by deleting the pod at the last moment that lets the booking start on time."
                enum:
                - Respect
                - Override
                - null
                nullable: true
                type: string
              horizon:
                description: Roots only. How far ahead a booking may end, up to 366d. Defaults to 90d.
                maxLength: 32
                minLength: 2
                nullable: true
                pattern: "^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$|^$ hint: write 45s, 1h30m or 3d"
                type: string
              idle:
                description: >-
                  What becomes of booked room that no pod uses. Inherited as a whole. A booking
                  keeps the rule that it was admitted under.
                nullable: true
                properties:
                  lendAfter:
                    description: >-
                      Room that a booking's pods have not held for this long is lent. They take it
                      back within the root's `leadTime`. By default it is not lent.
                    maxLength: 32
                    minLength: 2
                    nullable: true
                    pattern: "^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$|^$ hint: write 45s, 1h30m or 3d"
                    type: string
                  releaseAfter:
                    description: >-
                      A booking whose pods have held none of its devices for this long is ended,
                      after a warning. With no device booked, any pod counts. By default it is kept.
                    maxLength: 32
                    minLength: 2
                    nullable: true
                    pattern: "^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$|^$ hint: write 45s, 1h30m or 3d"
                    type: string
                type: object
              leadTime:
                description: >-
                  Roots only. How long before a booking starts the pods in its way are evicted,
                  up to 1h. It is all the time that they get to shut down. Defaults to 2m.
                maxLength: 32
                minLength: 2
                nullable: true
                pattern: "^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$|^$ hint: write 45s, 1h30m or 3d"
                type: string
              maintenance:
                description: >-
                  Roots with a `nodeSelector` only. Times in which some of the nodes hold
                  nothing. Entries may overlap, and a node that really goes down then is not counted twice.
                items:
                  properties:
                    end:
                      description: When they are back.
                      format: date-time
                      type: string
                    name:
                      description: Unique within the queue.
                      maxLength: 63
                      minLength: 1
                      type: string
                    nodeNames:
                      description: The nodes, by name.
                      items:
                        type: string
                      maxItems: 1000
                      minItems: 1
                      type: array
                    nodeSelector:
                      description: The nodes, by their labels.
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
                    start:
                      description: From then on they hold nothing.
                      format: date-time
                      type: string
                  required:
                  - end
                  - name
                  - start
                  type: object
                  x-kubernetes-validations:
                  - message: end must be after start
                    rule: self.start < self.end
                  - message: exactly one of nodeNames and nodeSelector is needed
                    rule: has(self.nodeNames) != has(self.nodeSelector)
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              maxCapacity:
                additionalProperties:
                  allOf:
                  - minProperties: 1
                  - maxProperties: 0
                  - minItems: 1
                  - maxItems: 0
                  maxLength: 32
                  minimum: 0.0
                  not:
                    enum:
                    - true
                    - false
                  pattern: "^ *\\+?([0-9]+\\.?[0-9]*|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2}|%)? *$|^$ hint: write 2, 10Gi or 50%, with no B, space or minus"
                  x-kubernetes-preserve-unknown-fields: true
                description: "The queue's ceiling: for each resource, or `default`, an absolute quantity or a percentage of the parent's maximum. Defaults to the parent's maximum; for a root, to its capacity. A guarantee above it is cut to it, and 0 means 0."
                maxProperties: 256
                type: object
              maxDuration:
                description: >-
                  The longest `duration` that may be booked. Stages add up, and an extension
                  counts the whole. A workload's time to shut down comes on top. Inherited.
                maxLength: 32
                minLength: 2
                nullable: true
                pattern: "^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$|^$ hint: write 45s, 1h30m or 3d"
                type: string
              maxPriority:
                description: >-
                  The highest priority that a Reservation has here; a higher one counts as this.
                  Inherited; defaults to 0.
                format: int32
                maximum: 2147483647.0
                minimum: -2147483648.0
                nullable: true
                type: integer
              maxWavesPerNamespace:
                description: >-
                  Roots only. How many waves the bookings of one namespace may hold in all. A
                  wave counts once, or several times in a deep tree, and once more for each node that
                  it names. Defaults to 1000000. One booking may have a twentieth as many, not
                  counting nodes, and always 50000.
                format: int32
                maximum: 2147483647.0
                minimum: 1.0
                nullable: true
                type: integer
              namespaceSelector:
                description: >-
                  The namespaces that may use the queue. Every ancestor's selector must match
                  too. Defaults to all.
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
              nodeSelector:
                description: >-
                  Roots only. The pool is the allocatable resources of the matching nodes that
                  are ready and schedulable, less the cluster's own DaemonSet and static pods. A node
                  serves only the oldest root that selects it.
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
              parentName:
                description: The queue that this one is a share of. A root has none. It cannot be changed.
                maxLength: 63
                minLength: 1
                nullable: true
                type: string
              placement:
                description: "Roots with a `nodeSelector` only. `Pool` (the default): a booking must fit the pool's sums, and each of its pods some node. `Nodes`: it is admitted only with a named node for every pod."
                enum:
                - Pool
                - Nodes
                - null
                nullable: true
                type: string
              sharing:
                description: Limits on how much of the queue, with all below it, any one namespace may book.
                nullable: true
                properties:
                  average:
                    description: >-
                      The most that a namespace may book on average over any window, as a percentage
                      of the queue (25%), for every resource. Defaults to no limit.
                    maxLength: 32
                    nullable: true
                    pattern: ^[0-9]+(\.[0-9]+)?%$
                    type: string
                  peak:
                    description: >-
                      The most that a namespace may book at any instant, as a percentage of the queue
                      (75%), for every resource. Defaults to no limit.
                    maxLength: 32
                    nullable: true
                    pattern: ^[0-9]+(\.[0-9]+)?%$
                    type: string
                  window:
                    description: The length of the sliding window that `average` is taken over. Defaults to 1d.
                    maxLength: 32
                    minLength: 2
                    nullable: true
                    pattern: "^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$|^$ hint: write 45s, 1h30m or 3d"
                    type: string
                type: object
              state:
                description: "`Closed` refuses new bookings and borrowers here and below; what is booked stands. Defaults to `Open`."
                enum:
                - Open
                - Closed
                - null
                nullable: true
                type: string
              tolerations:
                description: "Roots with a `nodeSelector` only. The taints that belong to the pool: released pods get these tolerations. If it is set, any other `NoSchedule` or `NoExecute` taint counts as a cordon."
                items:
                  description: >-
                    The pod this Toleration is attached to tolerates any taint that matches the
                    triple <key,value,effect> using the matching operator <operator>.
                  properties:
                    effect:
                      description: >-
                        Effect indicates the taint effect to match. Empty means match all taint
                        effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: >-
                        Key is the taint key that the toleration applies to. Empty means match all
                        taint keys. If the key is empty, operator must be Exists; this combination means to
                        match all values and all keys.
                      type: string
                    operator:
                      description: >-
                        Operator represents a key's relationship to the value. Valid operators are
                        Exists, Equal, Lt, and Gt. Defaults to Equal. Exists is equivalent to wildcard for
                        value, so that a pod can tolerate all taints of a particular category. Lt and Gt
                        perform numeric comparisons (requires feature gate
                        TaintTolerationComparisonOperators).
                      type: string
                    tolerationSeconds:
                      description: >-
                        TolerationSeconds represents the period of time the toleration (which must be
                        of effect NoExecute, otherwise this field is ignored) tolerates the taint. By
                        default, it is not set, which means tolerate the taint forever (do not evict). Zero
                        and negative values will be treated as 0 (evict immediately) by the system.
                      format: int64
                      type: integer
                    value:
                      description: >-
                        Value is the taint value the toleration matches to. If the operator is Exists,
                        the value should be empty, otherwise just a regular string.
                      type: string
                  type: object
                maxItems: 32
                nullable: true
                type: array
            type: object
            x-kubernetes-validations:
            - message: parentName cannot be changed; create another queue
              rule: "has(self.parentName) ? has(oldSelf.parentName) && self.parentName == oldSelf.parentName : !has(oldSelf.parentName)"
            - message: nodeSelector and horizon are for roots only, and this queue has a parentName
              rule: "!has(self.parentName) || !(has(self.nodeSelector) || has(self.horizon))"
            - message: placement is for roots with a nodeSelector
              rule: "!has(self.placement) || has(self.nodeSelector)"
            - message: tolerations, maintenance and devices are for roots with a nodeSelector
              rule: >-
                has(self.nodeSelector) || !(has(self.tolerations) || has(self.maintenance) ||
                has(self.devices))
            - message: "colocateBy is for roots with placement: Nodes"
              rule: "!has(self.colocateBy) || has(self.placement) && self.placement == 'Nodes'"
            - message: >-
                leadTime and disruptionBudgets are for roots only, and this queue has a
                parentName
              rule: "!has(self.parentName) || !(has(self.leadTime) || has(self.disruptionBudgets))"
            - message: maxWavesPerNamespace is for roots only, and this queue has a parentName
              rule: "!has(self.parentName) || !has(self.maxWavesPerNamespace)"
            - message: leadTime must be from 1s to 1h
              rule: "!has(self.leadTime) || !self.leadTime.contains('d') && duration(self.leadTime) > duration('0s') && duration(self.leadTime) <= duration('1h')"
          status:
            default:
              observedGeneration: -1
            description: What the queue has, as laycan last saw it.
            nullable: true
            properties:
              booked:
                additionalProperties:
                  x-kubernetes-int-or-string: true
                description: What is booked now, here and in every queue below.
                type: object
              borrowed:
                additionalProperties:
                  x-kubernetes-int-or-string: true
                description: How much of `used` is outside any booking.
                type: object
              budget:
                description: How `spec.budget` stands in this period. It may lag by a minute.
                nullable: true
                properties:
                  booked:
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                    description: The hours that are booked for the rest of the period.
                    type: object
                  left:
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                    description: The hours that can still be booked or borrowed.
                    type: object
                  renews:
                    description: When the next period begins.
                    format: date-time
                    type: string
                  spent:
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                    description: The hours that have been booked or borrowed so far.
                    type: object
                required:
                - booked
                - left
                - renews
                - spent
                type: object
              capacityVector:
                description: "`spec.capacity` in YARN's bracket spelling."
                nullable: true
                type: string
              conditions:
                description: "`Ready`: the queue is in a tree. `Oversubscribed`: more is asked of it, or by it, than there is."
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
              guaranteed:
                additionalProperties:
                  x-kubernetes-int-or-string: true
                description: What the queue is guaranteed now.
                type: object
              maximum:
                additionalProperties:
                  x-kubernetes-int-or-string: true
                description: The queue's ceiling now.
                type: object
              observedGeneration:
                description: The generation of the spec that this status is for.
                format: int64
                nullable: true
                type: integer
              path:
                description: The names from the root down to this queue, joined by slashes.
                nullable: true
                type: string
              summary:
                description: Booked against guaranteed, on one line.
                nullable: true
                type: string
              used:
                additionalProperties:
                  x-kubernetes-int-or-string: true
                description: >-
                  What released pods request, booked or borrowing, here and in every queue below.
                  It may lag by a few seconds.
                type: object
            type: object
        required:
        - spec
        title: Queue
        type: object
        x-kubernetes-validations:
        - message: metadata.name may be at most 63 characters, so that a pod's label can hold it
          rule: size(self.metadata.name) <= 63
    selectableFields:
    - jsonPath: .spec.parentName
    served: true
    storage: true
    subresources:
      status: {}
