# Who starts early when room comes free, and who does not.
- at: "2027-01-04T00:00:00Z"
  note: one runs, and four are promised later starts
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 8}, maxDuration: 12h}
    - {Reservation: a-holder, queueName: pool,
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 6h}]}
    - {Reservation: b-long, queueName: pool, startEarly: true,
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 3h}]}
    - {Reservation: c-short, queueName: pool, startEarly: true,
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 2h}]}
    - {Reservation: d-fixed, queueName: pool,
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 10m}]}
    - {Reservation: e-not-yet, queueName: pool, startEarly: true, earliestStart: "2027-01-04T07:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 1h}]}
    - {Reservation: f-too-long, queueName: pool,
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 13h}]}
- at: "2027-01-04T01:00:00Z"
  note: the shortest that asked starts now
  delete: [Reservation a-holder]
- at: "2027-01-04T03:00:00Z"
  note: the next follows, and the one that did not ask stays
- at: "2027-01-04T06:00:00Z"
  note: nobody may use the room yet
- at: "2027-01-04T07:00:00Z"
  note: an earliest start comes
