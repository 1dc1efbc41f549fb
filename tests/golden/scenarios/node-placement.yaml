# Named nodes, selectors and series.
- at: "2027-01-04T00:00:00Z"
  note: three nodes of two models
  apply:
    - {Node: a1, labels: {model: a100}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
    - {Node: a2, labels: {model: a100}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
    - {Node: h1, labels: {model: h100}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
    - {Queue: pool, nodeSelector: {}, placement: Nodes, horizon: 3d}
    - {Reservation: fives, queueName: pool, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, count: 3, resources: {nvidia.com/gpu: 5}, duration: 1h}]}
    - {Reservation: fragmented, queueName: pool, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
    - {Reservation: threes, queueName: pool, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, count: 2, resources: {nvidia.com/gpu: 3}, duration: 1h}]}
    - {Reservation: selects, queueName: pool,
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 2h, nodeSelector: {model: h100}}]}
    - {Reservation: selects-nothing, queueName: pool,
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h, nodeSelector: {model: v100}}]}
    - {Reservation: selects-too-much, queueName: pool,
       requests: [{name: w, count: 2, resources: {nvidia.com/gpu: 8}, duration: 1h, nodeSelector: {model: h100}}]}
    - {Reservation: mixed, queueName: pool, start: "2027-01-04T06:00:00Z",
       requests: [{name: big, resources: {nvidia.com/gpu: 6}, duration: 1h},
                  {name: small, count: 4, resources: {nvidia.com/gpu: 2}, duration: 2h}]}
    - {Reservation: waves, queueName: pool, earliestStart: "2027-01-04T10:00:00Z",
       requests: [{name: w, count: 5, resources: {nvidia.com/gpu: 5}, duration: 1h, gangSize: 1}]}
    - {Reservation: series, queueName: pool, recurrence: {schedule: "0 20 * * *"},
       requests: [{name: w, count: 2, resources: {nvidia.com/gpu: 6}, duration: 1h}]}
- at: "2027-01-04T01:30:00Z"
  note: a running booking keeps its nodes through an edit
  apply:
    - {Reservation: threes, queueName: pool, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, count: 3, resources: {nvidia.com/gpu: 3}, duration: 1h}]}
- at: "2027-01-04T01:40:00Z"
  note: under Pool the names are dropped
  apply:
    - {Queue: pool, nodeSelector: {}, horizon: 3d}
