# Waiting past the window, and finishing.
- at: "2027-01-04T00:00:00Z"
  note: two wait behind a booking
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 8}}
    - {Reservation: holder, queueName: pool, ttlSecondsAfterFinished: 60,
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 4h}]}
    - {Reservation: fixed, queueName: pool, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: window, queueName: pool, deadline: "2027-01-04T03:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
- at: "2027-01-04T01:30:00Z"
  note: a remainder could still be booked
- at: "2027-01-04T02:30:00Z"
  note: neither can
- at: "2027-01-04T04:00:00Z"
  note: the booking ends
- at: "2027-01-04T05:00:00Z"
  note: an expired one and a finished one are edited
  apply:
    - {Reservation: window, queueName: pool, deadline: "2027-01-04T09:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: holder, queueName: pool, ttlSecondsAfterFinished: 60,
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 8h}]}
