apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: usagerecords.laycan.dev
spec:
  group: laycan.dev
  names:
    kind: UsageRecord
    plural: usagerecords
    singular: usagerecord
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.start
      name: Start
      type: string
    - jsonPath: .spec.end
      name: End
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          What was booked, used and borrowed in a span of time. Where two overlap, only
          the longer counts.
        properties:
          spec:
            description: What was booked, used and borrowed in a span of time. laycan writes it.
            properties:
              end:
                description: The first second that it does not count.
                format: date-time
                type: string
              resources:
                description: The resources that the numbers in each row are of, in order.
                items:
                  type: string
                type: array
              rows:
                description: One for each queue, namespace and user.
                items:
                  properties:
                    booked:
                      description: "What was booked, used or not. A number for each resource, with spaces between: millicores, bytes or devices, times seconds."
                      type: string
                    borrowed:
                      description: What pods held outside any booking, in the same form.
                      type: string
                    namespace:
                      description: Absent only where a record had too many rows to tell namespaces apart.
                      type: string
                    queue:
                      description: The names from the root down to the queue, joined by slashes.
                      type: string
                    used:
                      description: How much of `booked` pods held, in the same form.
                      type: string
                    user:
                      description: Who booked, if that is known.
                      type: string
                  required:
                  - queue
                  type: object
                type: array
              start:
                description: The first second that it counts.
                format: date-time
                type: string
            required:
            - end
            - resources
            - rows
            - start
            type: object
        required:
        - spec
        title: UsageRecord
        type: object
    served: true
    storage: true
