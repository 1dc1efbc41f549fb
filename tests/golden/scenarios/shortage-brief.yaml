# A late loss still gets two minutes' notice, and a brief one takes nothing.
- at: "2027-01-04T00:00:00Z"
  note: two bookings start in ten minutes
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 8}}
    - {Reservation: older, queueName: pool, start: "2027-01-04T00:10:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
    - {Reservation: newer, queueName: pool, start: "2027-01-04T00:10:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
- at: "2027-01-04T00:01:00Z"
  note: a loss
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 4}}
- at: "2027-01-04T00:02:00Z"
  note: is made good
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 8}}
- at: "2027-01-04T00:04:00Z"
  note: a window that is announced late
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 8}, capacityWindows: [{start: "2027-01-04T00:30:00Z", end: "2027-01-04T02:00:00Z", capacity: {nvidia.com/gpu: 4}}]}
- at: "2027-01-04T00:05:00Z"
  note: one minute on
- at: "2027-01-04T00:06:00Z"
  note: two minutes on
