# Fixed starts, windows and timePreference.
- at: "2027-01-04T00:00:00Z"
  note: one of each
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 8}, horizon: 7d}
    - {Reservation: fixed, queueName: pool, start: "2027-01-04T10:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 2h}]}
    - {Reservation: adjacent, queueName: pool, start: "2027-01-04T13:00:00+01:00",
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 1h}]}
    - {Reservation: latest, queueName: pool, timePreference: Latest, deadline: "2027-01-04T12:30:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 3h}]}
    - {Reservation: latest-unbounded, queueName: pool, timePreference: Latest,
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 3h}]}
    - {Reservation: earliest, queueName: pool, earliestStart: "2027-01-04T09:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 2h}]}
    - {Reservation: remainder, queueName: pool, start: "2027-01-03T23:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 2}, duration: 2h}]}
    - {Reservation: at-once, queueName: pool,
       requests: [{name: w, resources: {nvidia.com/gpu: 2}, duration: 1h}]}
    - {Reservation: no-gap-latest, queueName: pool, requestPolicy: OrderedNoGap, timePreference: Latest, deadline: "2027-01-04T11:00:00Z",
       requests: [{name: a, resources: {nvidia.com/gpu: 2}, duration: 1h},
                  {name: b, resources: {nvidia.com/gpu: 6}, duration: 1h}]}
- at: "2027-01-04T10:00:00Z"
  note: the first second of `fixed`
- at: "2027-01-04T12:00:00Z"
  note: the first second after it
