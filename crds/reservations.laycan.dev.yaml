apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reservations.laycan.dev
spec:
  group: laycan.dev
  names:
    categories:
    - laycan
    kind: Reservation
    plural: reservations
    shortNames:
    - lcr
    singular: reservation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.queueName
      name: Queue
      type: string
    - jsonPath: .status.summary
      name: Wants
      type: string
    - jsonPath: .status.usedSummary
      name: Uses
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.start
      name: Start
      type: string
    - jsonPath: .status.end
      name: End
      type: string
    - jsonPath: .status.earliestFit
      name: Earliest-Fit
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A request for capacity at a time. Once admitted, it is a promise.
        properties:
          spec:
            description: What to book, where and when.
            properties:
              application:
                description: "The application that uses the booking. Its master shows in `status.application`, and its end releases the rest of the booking (of a series: the occurrence under way)."
                nullable: true
                properties:
                  spark:
                    description: A Spark driver on Kubernetes, in the Reservation's namespace.
                    nullable: true
                    properties:
                      name:
                        description: The name of the application.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  workload:
                    description: >-
                      A Job or another workload, in the Reservation's namespace. The rest of the
                      booking is released once it has finished or been deleted, and its pods have gone.
                    nullable: true
                    properties:
                      apiVersion:
                        description: Such as batch/v1.
                        maxLength: 317
                        minLength: 1
                        type: string
                      kind:
                        description: Such as Job. It must be a kind that laycan knows.
                        maxLength: 63
                        minLength: 1
                        type: string
                      name:
                        description: The name of the workload.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - apiVersion
                    - kind
                    - name
                    type: object
                  yarn:
                    description: An application on Hadoop YARN.
                    nullable: true
                    properties:
                      clusterName:
                        description: The YarnCluster that it runs on.
                        maxLength: 253
                        minLength: 1
                        type: string
                      id:
                        description: Its id, such as application_1700000000000_0001.
                        maxLength: 64
                        pattern: ^application_[0-9]+_[0-9]+$
                        type: string
                    required:
                    - clusterName
                    - id
                    type: object
                type: object
                x-kubernetes-validations:
                - message: exactly one of yarn, spark and workload is needed
                  rule: "[has(self.yarn), has(self.spark), has(self.workload)].exists_one(given, given)"
              atEnd:
                description: "What becomes of pods that outlive the booking. `Borrow` (the default): they run on until the room is needed. `Stop`: they are stopped at the end."
                enum:
                - Borrow
                - Stop
                - null
                nullable: true
                type: string
              colocateBy:
                description: "Node labels, such as a rack or a GPU model. The pods that ask for a device go on nodes that agree on each. It needs a root with `placement: Nodes`, and defaults to that root's."
                items:
                  type: string
                maxItems: 8
                nullable: true
                type: array
              deadline:
                description: "Instead of `start`: finish no later than this."
                format: date-time
                nullable: true
                type: string
              earliestStart:
                description: "Instead of `start`: begin no sooner than this. For a series, no occurrence is sooner."
                format: date-time
                nullable: true
                type: string
              idleTimeout:
                description: "Release the rest of the booking (of a series: of the occurrence) once it has been under way for this long with no pod that names it. By default it is kept, used or not."
                maxLength: 32
                minLength: 2
                nullable: true
                pattern: "^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$|^$ hint: write 45s, 1h30m or 3d"
                type: string
              priority:
                description: >-
                  Higher goes first on the waitlist and gives way last in a shortage. It never
                  displaces a booking, and counts only up to the queue's `maxPriority`. Defaults to 0.
                format: int32
                maximum: 2147483647.0
                minimum: -2147483648.0
                nullable: true
                type: integer
              queueName:
                description: The queue to book in. It must have no children.
                maxLength: 63
                minLength: 1
                type: string
              recurrence:
                description: Books the requests again and again, on a schedule.
                nullable: true
                properties:
                  except:
                    description: >-
                      Ticks to leave out. Adding one frees that occurrence, unless it has begun, and
                      moves no other.
                    items:
                      format: date-time
                      type: string
                    maxItems: 256
                    type: array
                  finishBy:
                    description: >-
                      A local time such as "06:00". An occurrence may then go anywhere from its tick
                      until the clock next shows that time. Without it, an occurrence starts at its
                      tick.
                    nullable: true
                    pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                    type: string
                  onConflict:
                    description: "`Refuse` (the default): the series is admitted only if every occurrence in the horizon fits. `Skip`: those that do not fit are left out and reported."
                    enum:
                    - Refuse
                    - Skip
                    - null
                    nullable: true
                    type: string
                  schedule:
                    description: >-
                      Five cron fields (minute, hour, day of month, month, day of week), or a name
                      such as @daily. A time that the clocks skip fires when they resume, and one that
                      they repeat fires once.
                    maxLength: 256
                    minLength: 1
                    type: string
                  timeZone:
                    description: >-
                      The IANA time zone of `schedule` and `finishBy`, such as Europe/Berlin.
                      Defaults to UTC.
                    maxLength: 64
                    minLength: 1
                    nullable: true
                    type: string
                  until:
                    description: No tick at or after this counts. By default the series never ends.
                    format: date-time
                    nullable: true
                    type: string
                required:
                - schedule
                type: object
              releaseFrom:
                description: >-
                  Give up what is left of the booking from this time on, or at once if it has
                  passed. Of a series, only the occurrence that includes it. `laycan release` sets it.
                format: date-time
                nullable: true
                type: string
              remindBefore:
                description: >-
                  The Events `StartsSoon` and `EndsSoon` come this long ahead. By default there
                  are none.
                maxLength: 32
                minLength: 2
                nullable: true
                pattern: "^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$|^$ hint: write 45s, 1h30m or 3d"
                type: string
              requestPolicy:
                description: "How the requests relate in time. `Together` (the default): their first waves share one start. `Independent`: all, in any arrangement. `Any`: the first listed that fits anywhere in the window. `Ordered`: each ends before the next begins. `OrderedNoGap`: the same, with no idle time."
                enum:
                - Together
                - Independent
                - Any
                - Ordered
                - OrderedNoGap
                - null
                nullable: true
                type: string
              requests:
                description: The pods to make room for.
                items:
                  properties:
                    count:
                      description: How many pods. Defaults to 1.
                      format: int32
                      maximum: 100000.0
                      minimum: 1.0
                      nullable: true
                      type: integer
                    duration:
                      description: "How long each pod runs: 45s, 1h30m or 3d, up to 366d. A day is 24 hours."
                      maxLength: 32
                      minLength: 2
                      pattern: "^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$|^$ hint: write 45s, 1h30m or 3d"
                      type: string
                    gangSize:
                      description: >-
                        How many pods must run together. It must divide `count`, which is also the
                        default. A smaller one lets the pods be booked in waves of whole gangs, 256 waves at
                        most.
                      format: int32
                      maximum: 100000.0
                      minimum: 1.0
                      nullable: true
                      type: integer
                    name:
                      description: Unique within the Reservation.
                      maxLength: 63
                      minLength: 1
                      type: string
                    nodeSelector:
                      additionalProperties:
                        type: string
                      description: "The labels that the pods' nodes must have, such as one GPU model or one zone. It needs a root with `placement: Nodes`."
                      maxProperties: 16
                      type: object
                    nodeSelectorTerms:
                      description: "As in a pod's required node affinity: a node must match one of these. It needs a root with `placement: Nodes`."
                      items:
                        description: >-
                          A null or empty node selector term matches no objects. The requirements of them
                          are ANDed. The TopologySelectorTerm type implements a subset of the
                          NodeSelectorTerm.
                        properties:
                          matchExpressions:
                            description: A list of node selector requirements by node's labels.
                            items:
                              description: >-
                                A node selector requirement is a selector that contains values, a key, and an
                                operator that relates the key and values.
                              properties:
                                key:
                                  description: The label key that the selector applies to.
                                  type: string
                                operator:
                                  description: >-
                                    Represents a key's relationship to a set of values. Valid operators are In,
                                    NotIn, Exists, DoesNotExist. Gt, and Lt.
                                  type: string
                                values:
                                  description: >-
                                    An array of string values. If the operator is In or NotIn, the values array
                                    must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                    be empty. If the operator is Gt or Lt, the values array must have a single
                                    element, which will be interpreted as an integer. This array is replaced during a
                                    strategic merge patch.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                          matchFields:
                            description: A list of node selector requirements by node's fields.
                            items:
                              description: >-
                                A node selector requirement is a selector that contains values, a key, and an
                                operator that relates the key and values.
                              properties:
                                key:
                                  description: The label key that the selector applies to.
                                  type: string
                                operator:
                                  description: >-
                                    Represents a key's relationship to a set of values. Valid operators are In,
                                    NotIn, Exists, DoesNotExist. Gt, and Lt.
                                  type: string
                                values:
                                  description: >-
                                    An array of string values. If the operator is In or NotIn, the values array
                                    must be non-empty. If the operator is Exists or DoesNotExist, the values array must
                                    be empty. If the operator is Gt or Lt, the values array must have a single
                                    element, which will be interpreted as an integer. This array is replaced during a
                                    strategic merge patch.
                                  items:
                                    type: string
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                        type: object
                      maxItems: 16
                      type: array
                    resources:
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
                      description: What one pod needs, as in a container's requests.
                      maxProperties: 16
                      minProperties: 1
                      type: object
                    tolerations:
                      description: "The taints that its pods tolerate, as on a pod. If there are any, it is not booked on a node that has another. They count under `placement: Nodes`."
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
                      type: array
                  required:
                  - duration
                  - name
                  - resources
                  type: object
                  x-kubernetes-validations:
                  - message: gangSize must divide count
                    rule: "!has(self.gangSize) || self.gangSize < 1 || (has(self.count) ? self.count : 1) % self.gangSize == 0"
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              start:
                description: >-
                  Begin exactly then. If that has passed and the end has not, the remainder is
                  booked. With no time at all, the booking begins as soon as it fits.
                format: date-time
                nullable: true
                type: string
              startEarly:
                description: >-
                  If room comes free so that the whole booking can start now, it does, though
                  never before `earliestStart`. The shortest goes first within a priority, and no
                  other booking is delayed. Defaults to false.
                nullable: true
                type: boolean
              timePreference:
                description: Whether to take the `Earliest` time in the window (the default) or the `Latest`.
                enum:
                - Earliest
                - Latest
                - null
                nullable: true
                type: string
              ttlSecondsAfterFinished:
                description: >-
                  Delete the Reservation this long after it has completed or expired, or later if
                  it still counts against a sharing limit. By default it is kept.
                format: int32
                maximum: 2147483647.0
                minimum: 0.0
                nullable: true
                type: integer
            required:
            - queueName
            - requests
            type: object
            x-kubernetes-validations:
            - message: start is an exact time, so it cannot be combined with earliestStart or deadline
              rule: "!has(self.start) || !(has(self.earliestStart) || has(self.deadline))"
            - message: deadline must be after earliestStart
              rule: "!has(self.earliestStart) || !has(self.deadline) || self.earliestStart < self.deadline"
            - message: >-
                recurrence cannot be combined with start or deadline; bound a series with
                earliestStart and recurrence.until
              rule: "!has(self.recurrence) || !(has(self.start) || has(self.deadline))"
            - message: startEarly cannot be combined with recurrence
              rule: "!has(self.recurrence) || !has(self.startEarly) || !self.startEarly"
          status:
            default:
              observedGeneration: -1
            description: >-
              laycan's answer. It is also the only record of the booking, so back it up with
              the spec.
            nullable: true
            properties:
              application:
                description: Where `spec.application` and its master are.
                nullable: true
                properties:
                  ended:
                    description: It has ended, and the rest of the booking has been released.
                    type: boolean
                  finalStatus:
                    description: Whether it succeeded, once it has ended.
                    nullable: true
                    type: string
                  id:
                    description: The application's id.
                    nullable: true
                    type: string
                  master:
                    description: Where its master is.
                    nullable: true
                    properties:
                      host:
                        description: The host that it runs on.
                        nullable: true
                        type: string
                      logsUrl:
                        description: Its logs.
                        nullable: true
                        type: string
                      rpcAddress:
                        description: The host and port that it registered for RPC.
                        nullable: true
                        type: string
                      trackingUrl:
                        description: Its web interface.
                        nullable: true
                        type: string
                    type: object
                  message:
                    description: Why the last lookup failed, if it did.
                    nullable: true
                    type: string
                  state:
                    description: Its state, in YARN's terms.
                    nullable: true
                    type: string
                type: object
              booking:
                description: What is promised.
                nullable: true
                properties:
                  allocations:
                    default: []
                    description: Room for how many pods of which request, and when.
                    items:
                      properties:
                        began:
                          description: "If this is a remainder, or follows an edit: the start that the duration counts from."
                          format: date-time
                          nullable: true
                          type: string
                        count:
                          description: How many pods.
                          format: int32
                          maximum: 2147483647.0
                          minimum: -2147483648.0
                          type: integer
                        end:
                          description: The first second that is not booked.
                          format: date-time
                          type: string
                        nodes:
                          description: "Under `placement: Nodes`: the nodes that hold them."
                          items:
                            properties:
                              count:
                                description: How many of the pods it holds.
                                format: int32
                                maximum: 2147483647.0
                                minimum: -2147483648.0
                                type: integer
                              name:
                                description: The name of the node.
                                type: string
                            required:
                            - count
                            - name
                            type: object
                          type: array
                        repeatAfter:
                          description: "For a series: the time from each start to the next at which the same is booked again. \"1d*4 3d\" is four more a day apart, then one three days later."
                          nullable: true
                          type: string
                        request:
                          description: The name of the request.
                          type: string
                        resources:
                          additionalProperties:
                            x-kubernetes-int-or-string: true
                          description: What one pod had, if that was not what the request now says.
                          type: object
                        start:
                          description: The first second that is booked.
                          format: date-time
                          type: string
                      required:
                      - count
                      - end
                      - request
                      - start
                      type: object
                    type: array
                  bookedThrough:
                    description: "For a series: every occurrence before this is either promised or reported as skipped."
                    format: date-time
                    nullable: true
                    type: string
                  idle:
                    description: The `idle` of its queue when it was admitted.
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
                  queues:
                    description: >-
                      The queues that it is charged to, from the root down. They stay charged if one
                      is deleted.
                    items:
                      type: string
                    type: array
                  skipped:
                    description: "For a series: the next few ticks that could not be booked. They are tried again when capacity comes free."
                    items:
                      format: date-time
                      type: string
                    type: array
                  skippedCount:
                    description: "For a series: how many ticks before `bookedThrough` could not be booked."
                    format: int32
                    maximum: 2147483647.0
                    minimum: -2147483648.0
                    nullable: true
                    type: integer
                  spec:
                    description: The spec that was booked. After a refused edit it differs from the current one.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                required:
                - spec
                type: object
              completionTime:
                description: When it completed or expired. `ttlSecondsAfterFinished` counts from here.
                format: date-time
                nullable: true
                type: string
              conditions:
                description: "`Admitted`: a booking exists. `Ready`: it is for the current spec. `Stalled`: waiting will not help. `AtRisk`: the booking may not be honoured."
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
              earliestFit:
                description: >-
                  The first start, at or after the one asked for, at which the spec would fit, if
                  the horizon holds one. It is not held, and may lag a change by a few seconds.
                format: date-time
                nullable: true
                type: string
              end:
                description: When the booking ends; for a series, the current or next occurrence.
                format: date-time
                nullable: true
                type: string
              lent:
                additionalProperties:
                  x-kubernetes-int-or-string: true
                description: "While it is active: how much of the booking is offered to borrowers, for being idle."
                type: object
              observedGeneration:
                description: The generation of the spec that this status is for.
                format: int64
                nullable: true
                type: integer
              phase:
                description: "`Admitted`, `Active`, `Completed`: booked; its time has come; its time is over. `Waitlisted`: it does not fit now, and is tried again when that may have changed. `Rejected`: it would not fit even an empty queue. `Expired`: its window has passed."
                enum:
                - Admitted
                - Active
                - Completed
                - Waitlisted
                - Rejected
                - Expired
                - null
                nullable: true
                type: string
              promisedStart:
                description: >-
                  The start that was first promised for this spec. `start` is never later. A
                  series has none.
                format: date-time
                nullable: true
                type: string
              reason:
                description: "What needs attention, in a word: why the spec is not booked, or `AtRisk`. The conditions say more."
                nullable: true
                type: string
              releaseAt:
                description: When it is ended for being idle, unless a pod uses it before then.
                format: date-time
                nullable: true
                type: string
              remindedOf:
                description: The start or the end that the last reminder was of.
                format: date-time
                nullable: true
                type: string
              risk:
                description: "While a lack of room makes it `AtRisk`: what that comes from, and what may be lost to it."
                nullable: true
                properties:
                  revocable:
                    description: >-
                      The next occurrences, up to 20, that are moved or revoked if the risk lasts. A
                      booking that does not recur is one occurrence. Nothing is lost that has not stood
                      here for two minutes.
                    items:
                      properties:
                        since:
                          description: Since when it has been listed here.
                          format: date-time
                          type: string
                        start:
                          description: When the occurrence is booked to begin.
                          format: date-time
                          type: string
                      required:
                      - since
                      - start
                      type: object
                    type: array
                  source:
                    description: "`Capacity`: queues or nodes have less room than is booked. `Pods`: the room is there, but pods are in it."
                    enum:
                    - Capacity
                    - Pods
                    type: string
                required:
                - source
                type: object
              shortfall:
                description: What stands in the way of the spec.
                nullable: true
                properties:
                  at:
                    description: The first instant at which it is short, for the first start that was tried.
                    format: date-time
                    type: string
                  free:
                    description: How much was free then, in the same terms.
                    x-kubernetes-int-or-string: true
                  queue:
                    description: "The queue that is short: the Reservation's own, or an ancestor."
                    type: string
                  resource:
                    description: The resource that it is short of.
                    type: string
                  wanted:
                    description: >-
                      How much was wanted then. Against a limit on the average, an average over its
                      window. Against a budget, hours in its period.
                    x-kubernetes-int-or-string: true
                required:
                - at
                - free
                - queue
                - resource
                - wanted
                type: object
              start:
                description: When the booking begins; for a series, the current or next occurrence.
                format: date-time
                nullable: true
                type: string
              summary:
                description: What the spec asks for, on one line.
                nullable: true
                type: string
              used:
                additionalProperties:
                  x-kubernetes-int-or-string: true
                description: "While it is active: how much of the booking its released pods request. It may lag by a few seconds."
                type: object
              usedSummary:
                description: "`used`, on one line."
                nullable: true
                type: string
              voidedVersion:
                description: >-
                  The last resourceVersion that a new leader retired, so that its predecessor's
                  late write could not land.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: Reservation
        type: object
        x-kubernetes-validations:
        - message: metadata.name may be at most 63 characters, so that a pod's label can hold it
          rule: size(self.metadata.name) <= 63
    selectableFields:
    - jsonPath: .spec.queueName
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
