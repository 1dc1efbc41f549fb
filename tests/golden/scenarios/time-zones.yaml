# Ticks across changes of the clocks.
- at: "2027-03-25T00:00:00Z"
  note: Berlin skips 02:30 on 28 March
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 8}, horizon: 6d}
    - {Reservation: berlin, queueName: pool, recurrence: {schedule: "30 2 * * *", timeZone: Europe/Berlin},
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: overnight, queueName: pool, timePreference: Latest, recurrence: {schedule: "0 22 * * *", timeZone: Europe/Berlin, finishBy: "06:00"},
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 2h}]}
    - {Reservation: kathmandu, queueName: pool, recurrence: {schedule: "@daily", timeZone: Asia/Kathmandu},
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
- at: "2027-10-28T12:00:00Z"
  note: after a long outage; Berlin repeats 02:30 on 31 October
