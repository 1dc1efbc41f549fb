# 4 GPUs for an hour, every six hours. It waits for as long as `train` holds all of research's GPUs.
apiVersion: laycan.dev/v1alpha1
kind: Reservation
metadata:
  name: sweep
  namespace: default
spec:
  queueName: research
  recurrence:
    schedule: "0 */6 * * *"
  requests:
    - name: trials
      count: 4
      resources: {cpu: 4, memory: 32Gi, nvidia.com/gpu: 1}
      duration: 1h
