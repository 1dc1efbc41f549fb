# Two series that first collide beyond the horizon.
- at: "2027-01-04T00:00:00Z"
  note: both are admitted
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 8}, horizon: 4d}
    - {Reservation: weekend, queueName: pool, recurrence: {schedule: "0 9 * * 2,6"},
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 1h}]}
    - {Reservation: weekday, queueName: pool, recurrence: {schedule: "0 9 * * 3,6"},
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 1h}]}
    - {Reservation: far, queueName: pool, recurrence: {schedule: "0 15 12 1 *"},
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 1h}]}
    - {Reservation: stages, queueName: pool, requestPolicy: Ordered, recurrence: {schedule: "0 18 * * *", finishBy: "23:00"},
       requests: [{name: map, count: 4, resources: {nvidia.com/gpu: 4}, duration: 1h, gangSize: 1},
                  {name: reduce, resources: {nvidia.com/gpu: 8}, duration: 30m}]}
- at: "2027-01-06T00:00:00Z"
  note: the newer loses Saturday, and a newcomer cannot take the new day
  apply:
    - {Reservation: newcomer, queueName: pool, start: "2027-01-09T09:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
- at: "2027-01-09T00:00:00Z"
  note: the older is deleted
  delete: [Reservation weekend]
