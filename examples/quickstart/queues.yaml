# A pool of 64 GPUs, split between two teams.
apiVersion: laycan.dev/v1alpha1
kind: Queue
metadata:
  name: gpu-pool
spec:
  capacity: {cpu: 256, memory: 2Ti, nvidia.com/gpu: 64}
---
apiVersion: laycan.dev/v1alpha1
kind: Queue
metadata:
  name: research
spec:
  parentName: gpu-pool
  # For each resource: a percentage, a weight or an absolute amount.
  capacity: {cpu: 40%, memory: 2w, nvidia.com/gpu: 16}
---
apiVersion: laycan.dev/v1alpha1
kind: Queue
metadata:
  name: serving
spec:
  parentName: gpu-pool
  capacity: {default: 1w}
