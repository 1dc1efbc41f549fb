# Three stages, each beginning the second that the one before it ends. Only the second holds many GPUs.
apiVersion: laycan.dev/v1alpha1
kind: Queue
metadata:
  name: lab
spec:
  capacity: {cpu: 256, nvidia.com/gpu: 32}
---
apiVersion: laycan.dev/v1alpha1
kind: Reservation
metadata:
  name: finetune
spec:
  queueName: lab
  requestPolicy: OrderedNoGap
  requests:
    - {name: tokenize, count: 16, resources: {cpu: 8}, duration: 1h}
    - {name: train, count: 4, resources: {cpu: 32, nvidia.com/gpu: 8}, duration: 10h}
    - {name: evaluate, resources: {cpu: 8, nvidia.com/gpu: 1}, duration: 30m}
