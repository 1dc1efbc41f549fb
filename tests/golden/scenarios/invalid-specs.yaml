# Specs that the API server takes and the planner does not, and warnings.
- at: "2027-01-04T00:00:00Z"
  note: each is refused or warned of
  apply:
    - {Queue: pool, capacity: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 8}, horizon: 30d}
    - {Queue: bytes, capacity: {memory: 4096}}
    - {Reservation: schedule, queueName: pool, recurrence: {schedule: "61 * * * *"},
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: zone, queueName: pool, recurrence: {schedule: "@daily", timeZone: Mars/Olympus},
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: overlapping, queueName: pool, recurrence: {schedule: "@hourly"},
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 2h}]}
    - {Reservation: too-often, queueName: pool, recurrence: {schedule: "* * * * *"},
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 10s}]}
    - {Reservation: selector, queueName: pool,
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h, nodeSelector: {model: h100}}]}
    - {Reservation: half-a-device, queueName: pool,
       requests: [{name: w, resources: {nvidia.com/gpu: 500m}, duration: 1h}]}
    - {Reservation: short-window, queueName: pool, earliestStart: "2027-01-04T01:00:00Z", deadline: "2027-01-04T02:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 2h}]}
    - {Reservation: bytes, queueName: pool,
       requests: [{name: w, resources: {memory: 4096}, duration: 1h}]}
    - {Reservation: millibytes, queueName: pool,
       requests: [{name: w, resources: {cpu: 500m, memory: 400m}, duration: 1h}]}
    - {Reservation: bytes-refused, queueName: pool,
       requests: [{name: w, resources: {cpu: 32, memory: 512}, duration: 1h}]}
- at: "2027-01-04T00:01:00Z"
  note: one is corrected
  apply:
    - {Reservation: schedule, queueName: pool, recurrence: {schedule: "0 12 * * 1"},
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
