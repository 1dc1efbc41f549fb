# A pipeline that runs on weeknights, may begin at 22:00, and must finish by 06:00 Berlin time.
apiVersion: laycan.dev/v1alpha1
kind: Queue
metadata:
  name: etl
spec:
  capacity: {cpu: 256, memory: 1Ti}
---
apiVersion: laycan.dev/v1alpha1
kind: Reservation
metadata:
  name: nightly
spec:
  queueName: etl
  recurrence:
    schedule: "0 22 * * 1-5"
    timeZone: Europe/Berlin
    finishBy: "06:00"
  requestPolicy: Ordered
  requests:
    - {name: extract, count: 8, resources: {cpu: 4, memory: 16Gi}, duration: 1h}
    - {name: transform, count: 32, resources: {cpu: 8, memory: 32Gi}, duration: 3h}
    - {name: load, count: 4, resources: {cpu: 4, memory: 8Gi}, duration: 45m}
