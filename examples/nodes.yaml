# A pool that follows real nodes and names one for every pod. The Nodes are here for
# `laycan simulate`; in a cluster, leave them out and label your own.
apiVersion: laycan.dev/v1alpha1
kind: Queue
metadata:
  name: h100
spec:
  nodeSelector: {matchLabels: {example.com/pool: h100}}
  placement: Nodes
---
apiVersion: laycan.dev/v1alpha1
kind: Reservation
metadata:
  name: pair
spec:
  queueName: h100
  requests:
    - {name: workers, count: 2, resources: {cpu: 32, nvidia.com/gpu: 5}, duration: 4h}
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-1, labels: {example.com/pool: h100}}
    status: &ready
      allocatable: {cpu: 96, nvidia.com/gpu: 8, pods: 110}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-2, labels: {example.com/pool: h100}}
    status: *ready
