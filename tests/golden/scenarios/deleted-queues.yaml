# Bookings whose queue is deleted, broken or given children.
- at: "2027-01-04T00:00:00Z"
  note: bookings in three leaves
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 12}, horizon: 3d}
    - {Queue: a, parentName: pool, capacity: {nvidia.com/gpu: 4}}
    - {Queue: b, parentName: pool, capacity: {nvidia.com/gpu: 4}, bookUpTo: Maximum}
    - {Queue: c, parentName: pool, capacity: {nvidia.com/gpu: 4}}
    - {Reservation: active, queueName: a, start: "2027-01-04T00:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 2}, duration: 4h}]}
    - {Reservation: soon, queueName: a, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 2}, duration: 1h}]}
    - {Reservation: series, queueName: a, recurrence: {schedule: "0 6 * * *"},
       requests: [{name: w, resources: {nvidia.com/gpu: 2}, duration: 1h}]}
    - {Reservation: sibling, queueName: c, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
- at: "2027-01-04T00:10:00Z"
  note: a deleted queue's bookings stay charged to the root; a leaf gets a child
  delete: [Queue a]
  apply:
    - {Queue: child, parentName: c, capacity: {default: 100%}}
    - {Reservation: wants-all, queueName: b, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 6}, duration: 1h}]}
- at: "2027-01-04T00:45:00Z"
  note: the one that starts soon is revoked
- at: "2027-01-04T00:50:00Z"
  note: the queue returns
  apply:
    - {Queue: a, parentName: pool, capacity: {nvidia.com/gpu: 4}}
- at: "2027-01-04T00:52:00Z"
  note: an invalid root only blocks new bookings
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 50%}, horizon: 3d}
    - {Reservation: blocked, queueName: b,
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
- at: "2027-01-04T00:56:00Z"
  note: the root is deleted
  delete: [Queue pool]
- at: "2027-01-04T00:58:00Z"
  note: two minutes on
