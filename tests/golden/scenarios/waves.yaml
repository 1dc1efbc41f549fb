# Requests that run in waves of whole gangs.
- at: "2027-01-04T00:00:00Z"
  note: waves fill what a fixed booking leaves
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 8}}
    - {Reservation: blocker, queueName: pool, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
    - {Reservation: waves, queueName: pool,
       requests: [{name: w, count: 12, resources: {nvidia.com/gpu: 2}, duration: 1h, gangSize: 2}]}
    - {Reservation: latest, queueName: pool, timePreference: Latest, deadline: "2027-01-05T00:00:00Z",
       requests: [{name: w, count: 6, resources: {nvidia.com/gpu: 4}, duration: 1h, gangSize: 1}]}
    - {Reservation: two, queueName: pool, earliestStart: "2027-01-06T00:00:00Z",
       requests: [{name: a, count: 4, resources: {nvidia.com/gpu: 4}, duration: 1h, gangSize: 1},
                  {name: b, count: 4, resources: {nvidia.com/gpu: 2}, duration: 30m, gangSize: 2}]}
    - {Reservation: ordered, queueName: pool, requestPolicy: Ordered, earliestStart: "2027-01-07T00:00:00Z",
       requests: [{name: map, count: 6, resources: {nvidia.com/gpu: 4}, duration: 1h, gangSize: 1},
                  {name: reduce, resources: {nvidia.com/gpu: 8}, duration: 1h}]}
    - {Reservation: too-tight, queueName: pool, deadline: "2027-01-04T03:00:00Z",
       requests: [{name: w, count: 8, resources: {nvidia.com/gpu: 4}, duration: 1h, gangSize: 1}]}
    - {Reservation: too-many, queueName: pool,
       requests: [{name: w, count: 300, resources: {nvidia.com/gpu: 8}, duration: 1m, gangSize: 1}]}
- at: "2027-01-04T01:30:00Z"
  note: a later wave is under way
