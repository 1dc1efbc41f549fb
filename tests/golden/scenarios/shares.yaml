# Absolutes, percentages, weights, ceilings and windows.
- at: "2027-01-04T00:00:00Z"
  note: a split of each kind
  apply:
    - {Queue: pool, capacity: {cpu: 100, memory: 1Ti, nvidia.com/gpu: 17}, capacityWindows: [{start: "2027-01-06T00:00:00Z", end: "2027-01-07T00:00:00Z", capacity: {default: 50%}}]}
    - {Queue: absolute, parentName: pool, capacity: {cpu: 10, nvidia.com/gpu: 4}, capacityWindows: [{start: "2027-01-08T00:00:00Z", end: "2027-01-09T00:00:00Z", capacity: {nvidia.com/gpu: 12}}]}
    - {Queue: percent, parentName: pool, capacity: {default: 25%}, maxCapacity: {nvidia.com/gpu: 6, default: 50%}, bookUpTo: Maximum}
    - {Queue: heavy, parentName: pool, capacity: {default: 2w}}
    - {Queue: light, parentName: pool, capacity: {default: 0.5w}, maxCapacity: {cpu: 5}}
    - {Reservation: to-the-maximum, queueName: percent, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, count: 6, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: past-the-maximum, queueName: percent,
       requests: [{name: w, count: 7, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: squeezed, queueName: heavy, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, count: 8, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: parent-is-full, queueName: absolute, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, count: 4, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: in-maintenance, queueName: heavy, start: "2027-01-06T01:00:00Z",
       requests: [{name: w, count: 6, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: around-maintenance, queueName: heavy, earliestStart: "2027-01-05T20:00:00Z",
       requests: [{name: w, count: 6, resources: {nvidia.com/gpu: 1}, duration: 8h}]}
    - {Reservation: on-loan, queueName: absolute,
       requests: [{name: w, count: 10, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
- at: "2027-01-04T01:00:00Z"
  note: a new sibling shrinks the weights; bookings stand
  apply:
    - {Queue: newcomer, parentName: pool, capacity: {default: 5w}}
- at: "2027-01-06T12:00:00Z"
  note: inside the root's window
- at: "2027-01-08T00:30:00Z"
  note: inside the loan
