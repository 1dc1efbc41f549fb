# The order of the waitlist.
- at: "2027-01-04T00:00:00Z"
  note: a booking holds the pool
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 8}, maxPriority: 5}
    - {Reservation: holder, queueName: pool, start: "2027-01-04T06:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 1h}]}
- at: "2027-01-04T00:01:00Z"
  note: four wait, and none displaces it
  apply:
    - {Reservation: oldest, queueName: pool, start: "2027-01-04T06:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
    - {Reservation: high, queueName: pool, start: "2027-01-04T06:00:00Z", priority: 5,
       requests: [{name: w, resources: {nvidia.com/gpu: 6}, duration: 1h}]}
    - {Reservation: capped, queueName: pool, start: "2027-01-04T06:00:00Z", priority: 100,
       requests: [{name: w, resources: {nvidia.com/gpu: 6}, duration: 1h}]}
    - {Reservation: small, queueName: pool, start: "2027-01-04T06:00:00Z", priority: -1,
       requests: [{name: w, resources: {nvidia.com/gpu: 2}, duration: 1h}]}
- at: "2027-01-04T00:02:00Z"
  note: room comes free
  delete: [Reservation holder]
- at: "2027-01-04T00:03:00Z"
  note: and again
  delete: [Reservation high]
