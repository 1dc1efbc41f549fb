# A pool of the nodes labelled pool=gpu, shared by two teams. To keep other pods off it:
#   kubectl taint nodes -l pool=gpu laycan.dev/pool=:NoSchedule
apiVersion: laycan.dev/v1alpha1
kind: Queue
metadata: {name: gpu}
spec:
  nodeSelector:
    matchLabels: {pool: gpu}
  placement: Nodes
  leadTime: 5m
---
apiVersion: laycan.dev/v1alpha1
kind: Queue
metadata: {name: training}
spec:
  parentName: gpu
  capacity: {default: 75%}
---
apiVersion: laycan.dev/v1alpha1
kind: Queue
metadata: {name: experiments}
spec:
  parentName: gpu
  capacity: {default: 25%}
  maxCapacity: {nvidia.com/gpu: 50%}
