# Holds the capacity for eight hours, or until the application ends.
apiVersion: laycan.dev/v1alpha1
kind: Reservation
metadata:
  name: backfill
spec:
  queueName: research
  requests:
    - {name: executors, count: 20, resources: {cpu: 4, memory: 16Gi}, duration: 8h}
  application:
    yarn: {clusterName: legacy, id: application_1700000000000_0042}
