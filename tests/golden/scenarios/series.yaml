# Series that refuse and that skip, and their daily extension.
- at: "2027-01-04T00:00:00Z"
  note: a one-off stands in the way of the second night
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 8}, horizon: 5d}
    - {Reservation: blocker, queueName: pool, start: "2027-01-05T22:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 2h}]}
    - {Reservation: refuses, queueName: pool, recurrence: {schedule: "0 22 * * *"},
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
    - {Reservation: skips, queueName: pool, recurrence: {schedule: "0 22 * * *", onConflict: Skip},
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
    - {Reservation: slides, queueName: pool, recurrence: {schedule: "0 22 * * *", finishBy: "06:00"},
       requests: [{name: w, resources: {nvidia.com/gpu: 6}, duration: 2h}]}
    - {Reservation: latest, queueName: pool, timePreference: Latest, recurrence: {schedule: "0 22 * * 1-3", finishBy: "06:00"},
       requests: [{name: w, resources: {nvidia.com/gpu: 2}, duration: 1h}]}
    - {Reservation: bounded, queueName: pool, earliestStart: "2027-01-05T00:00:00Z", recurrence: {schedule: "0 12 * * *", until: "2027-01-07T00:00:00Z"},
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
- at: "2027-01-04T22:30:00Z"
  note: the first night; an edit leaves the occurrence under way alone
  apply:
    - {Reservation: skips, queueName: pool, recurrence: {schedule: "0 22 * * *", onConflict: Skip},
       requests: [{name: w, resources: {nvidia.com/gpu: 2}, duration: 90m}]}
- at: "2027-01-05T12:30:00Z"
  note: a day on, and the obstacle is gone
  delete: [Reservation blocker]
- at: "2027-01-08T00:00:00Z"
  note: the bounded one is over
- at: "2027-01-08T01:00:00Z"
  note: a closed queue takes no new occurrences
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 8}, horizon: 5d, state: Closed}
- at: "2027-01-10T01:00:00Z"
  note: two days on
