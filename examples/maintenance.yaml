# Half the pool is down on a Saturday, and a booking that needs all of it goes round that day.
# Put in your own date; this one shows with `laycan simulate --now 2027-01-08T12:00:00Z`.
apiVersion: laycan.dev/v1alpha1
kind: Queue
metadata:
  name: cluster
spec:
  capacity: {cpu: 512, nvidia.com/gpu: 64}
  capacityWindows:
    - start: "2027-01-09T00:00:00+01:00"
      end: "2027-01-10T00:00:00+01:00"
      capacity: {default: 50%}
---
apiVersion: laycan.dev/v1alpha1
kind: Reservation
metadata:
  name: pretrain
spec:
  queueName: cluster
  requests:
    - {name: workers, count: 8, resources: {cpu: 32, nvidia.com/gpu: 8}, duration: 2d}
