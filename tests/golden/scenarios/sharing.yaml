# Limits on one namespace's share.
- at: "2027-01-04T00:00:00Z"
  note: a peak and an average
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 8}, horizon: 7d, sharing: {window: 1d, average: 25%, peak: 75%}}
    - {Reservation: ml/first, queueName: pool, start: "2027-01-04T00:00:00Z", ttlSecondsAfterFinished: 0,
       requests: [{name: w, resources: {nvidia.com/gpu: 6}, duration: 6h}]}
    - {Reservation: ml/over-peak, queueName: pool, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: ml/never, queueName: pool,
       requests: [{name: w, resources: {nvidia.com/gpu: 7}, duration: 1h}]}
    - {Reservation: ml/over-average, queueName: pool, start: "2027-01-04T08:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 6}, duration: 4h}]}
    - {Reservation: ml/flexible, queueName: pool,
       requests: [{name: w, resources: {nvidia.com/gpu: 6}, duration: 4h}]}
    - {Reservation: ml/too-long, queueName: pool,
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 2d}]}
    - {Reservation: web/other, queueName: pool, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 2}, duration: 1h}]}
    - {Reservation: web/series, queueName: pool, recurrence: {schedule: "0 12 * * *", onConflict: Skip},
       requests: [{name: w, resources: {nvidia.com/gpu: 6}, duration: 8h}]}
- at: "2027-01-04T07:00:00Z"
  note: a finished booking still counts
- at: "2027-01-04T07:30:00Z"
  note: until it is deleted
  delete: [Reservation ml/first]
