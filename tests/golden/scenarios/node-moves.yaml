# Other bookings' pods move to make room.
- at: "2027-01-04T00:00:00Z"
  note: two small bookings, one on each node
  apply:
    - {Node: n1, labels: {zone: a}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
    - {Node: n2, labels: {zone: b}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
    - {Queue: pool, nodeSelector: {}, placement: Nodes}
    - {Reservation: first, queueName: pool, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
    - {Reservation: filler, queueName: pool, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
    - {Reservation: second, queueName: pool, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
- at: "2027-01-04T00:01:00Z"
  note: a whole node is asked for
  delete: [Reservation filler]
  apply:
    - {Reservation: whole, queueName: pool, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 1h}]}
- at: "2027-01-04T00:02:00Z"
  note: the same again, for later
  apply:
    - {Reservation: third, queueName: pool, start: "2027-01-04T03:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
    - {Reservation: pinned, queueName: pool, start: "2027-01-04T03:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 1h, nodeSelector: {zone: b}}]}
- at: "2027-01-04T02:59:00Z"
  note: nothing moves within the lead time
  apply:
    - {Reservation: too-late, queueName: pool, start: "2027-01-04T03:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 1h}]}
