# From Pool to Nodes, with a booking that cannot be packed.
- at: "2027-01-04T11:00:00Z"
  note: three fit in sum
  apply:
    - {Node: n1, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
    - {Node: n2, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
    - {Queue: pool, nodeSelector: {}}
    - {Reservation: a, queueName: pool, start: "2027-01-04T12:10:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 5}, duration: 1h}]}
    - {Reservation: b, queueName: pool, start: "2027-01-04T12:10:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 5}, duration: 1h}]}
    - {Reservation: c, queueName: pool, start: "2027-01-04T12:10:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 5}, duration: 1h}]}
- at: "2027-01-04T11:01:00Z"
  note: the newest gets no node, and stays booked
  apply:
    - {Queue: pool, nodeSelector: {}, placement: Nodes}
- at: "2027-01-04T11:58:00Z"
  note: it is not revoked for that
- at: "2027-01-04T12:00:00Z"
  note: a node is lost
  delete: [Node n2]
- at: "2027-01-04T12:02:00Z"
  note: two minutes on
- at: "2027-01-04T12:03:00Z"
  note: two nodes join
  apply:
    - {Node: n2, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
    - {Node: n3, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
