# 40 trials that need not run at once. The queue holds 16, so they are booked in three waves.
apiVersion: laycan.dev/v1alpha1
kind: Queue
metadata:
  name: tuning
spec:
  capacity: {nvidia.com/gpu: 16}
---
apiVersion: laycan.dev/v1alpha1
kind: Reservation
metadata:
  name: trials
spec:
  queueName: tuning
  requests:
    - {name: trial, count: 40, gangSize: 1, resources: {nvidia.com/gpu: 1}, duration: 2h}
