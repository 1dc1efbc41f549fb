# Bookings on nodes that go.
- at: "2027-01-04T00:00:00Z"
  note: three of four nodes are booked
  apply:
    - {Node: n1, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
    - {Node: n2, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
    - {Node: n3, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
    - {Node: n4, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
    - {Queue: pool, nodeSelector: {matchLabels: {pool: gpu}}, placement: Nodes, horizon: 3d}
    - {Reservation: active, queueName: pool, start: "2027-01-04T00:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 5}, duration: 6h}]}
    - {Reservation: fixed, queueName: pool, start: "2027-01-04T02:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 5}, duration: 1h}]}
    - {Reservation: flexible, queueName: pool, earliestStart: "2027-01-04T02:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 5}, duration: 1h}]}
    - {Reservation: series, queueName: pool, recurrence: {schedule: "0 2 * * *"},
       requests: [{name: w, resources: {nvidia.com/gpu: 3}, duration: 1h}]}
- at: "2027-01-04T00:10:00Z"
  note: an active booking's node is deleted
  delete: [Node n1]
- at: "2027-01-04T00:20:00Z"
  note: one is cordoned and one relabelled, with nowhere to move to
  apply:
    - {Node: n2, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}, unschedulable: true}
    - {Node: n3, labels: {pool: other}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
- at: "2027-01-04T00:22:00Z"
  note: two minutes on
- at: "2027-01-04T01:45:00Z"
  note: 15 minutes before the start
- at: "2027-01-04T01:50:00Z"
  note: one returns, and the active booking's node shrinks
  apply:
    - {Node: n2, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
    - {Node: n4, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "4"}}
