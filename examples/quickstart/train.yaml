# 16 GPUs for 12 hours, as soon as they are free.
apiVersion: laycan.dev/v1alpha1
kind: Reservation
metadata:
  name: train
  namespace: default
spec:
  queueName: research
  requests:
    - name: workers
      count: 2
      resources: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 8}
      duration: 12h
