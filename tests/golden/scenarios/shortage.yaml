# A root shrinks: who is at risk, who moves and who is revoked.
- at: "2027-01-04T00:00:00Z"
  note: the pool is full at 02:00
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 10}, maxPriority: 5, horizon: 4d}
    - {Reservation: active, queueName: pool, start: "2027-01-04T00:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 2}, duration: 6h}]}
    - {Reservation: important, queueName: pool, start: "2027-01-04T02:00:00Z", priority: 5,
       requests: [{name: w, resources: {nvidia.com/gpu: 2}, duration: 1h}]}
    - {Reservation: fixed, queueName: pool, start: "2027-01-04T02:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 2}, duration: 1h}]}
    - {Reservation: flexible, queueName: pool, earliestStart: "2027-01-04T02:00:00Z", deadline: "2027-01-04T12:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 2}, duration: 1h}]}
    - {Reservation: series, queueName: pool, recurrence: {schedule: "0 2 * * *"},
       requests: [{name: w, resources: {nvidia.com/gpu: 2}, duration: 1h}]}
- at: "2027-01-04T00:10:00Z"
  note: a loss is announced
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 4}, maxPriority: 5, horizon: 4d}
- at: "2027-01-04T00:11:00Z"
  note: nothing moves within two minutes
- at: "2027-01-04T00:12:00Z"
  note: the flexible one moves
- at: "2027-01-04T01:44:00Z"
  note: nothing is revoked until 15 minutes before the start
- at: "2027-01-04T01:45:00Z"
  note: one is revoked, and the series loses an occurrence
- at: "2027-01-04T02:10:00Z"
  note: active bookings stay
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 1}, maxPriority: 5, horizon: 4d}
- at: "2027-01-04T02:20:00Z"
  note: still
- at: "2027-01-04T02:30:00Z"
  note: capacity returns
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 10}, maxPriority: 5, horizon: 4d}
