# Edits before and after the start.
- at: "2027-01-04T00:00:00Z"
  note: three bookings
  apply:
    - {Queue: pool, capacity: {nvidia.com/gpu: 12}, maxPriority: 5}
    - {Queue: a, parentName: pool, capacity: {nvidia.com/gpu: 8}}
    - {Queue: b, parentName: pool, capacity: {nvidia.com/gpu: 4}}
    - {Reservation: running, queueName: a, start: "2027-01-04T00:00:00Z",
       requests: [{name: w, count: 2, resources: {nvidia.com/gpu: 2}, duration: 2h}]}
    - {Reservation: next, queueName: a, start: "2027-01-04T03:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 1h}]}
    - {Reservation: flexible, queueName: a, earliestStart: "2027-01-04T03:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
- at: "2027-01-04T00:30:00Z"
  note: a running one grows; a priority and an application move nothing
  apply:
    - {Reservation: running, queueName: a, start: "2027-01-04T00:00:00Z",
       requests: [{name: w, count: 3, resources: {nvidia.com/gpu: 2}, duration: 150m}]}
    - {Reservation: flexible, queueName: a, earliestStart: "2027-01-04T03:00:00Z", priority: 3, application: {spark: {name: etl}},
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
- at: "2027-01-04T00:40:00Z"
  note: an extension that does not fit leaves the booking as it was
  apply:
    - {Reservation: running, queueName: a, start: "2027-01-04T00:00:00Z",
       requests: [{name: w, count: 3, resources: {nvidia.com/gpu: 2}, duration: 4h}]}
- at: "2027-01-04T00:50:00Z"
  note: its obstacle moves away
  apply:
    - {Reservation: next, queueName: a, start: "2027-01-04T08:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 1h}]}
- at: "2027-01-04T01:00:00Z"
  note: a change of queue, before and after the start
  apply:
    - {Reservation: running, queueName: b, start: "2027-01-04T00:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 2}, duration: 4h}]}
    - {Reservation: flexible, queueName: b, earliestStart: "2027-01-04T03:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
- at: "2027-01-04T01:10:00Z"
  note: larger pods from now on; an edit that could never fit
  apply:
    - {Reservation: running, queueName: a, start: "2027-01-04T00:00:00Z",
       requests: [{name: w, count: 2, resources: {nvidia.com/gpu: 4}, duration: 4h}]}
    - {Reservation: next, queueName: a, start: "2027-01-04T08:00:00Z",
       requests: [{name: w, count: 2, resources: {nvidia.com/gpu: 8}, duration: 1h}]}
- at: "2027-01-04T01:20:00Z"
  note: an edit is taken back; a running booking is cut to what has passed
  apply:
    - {Reservation: next, queueName: a, start: "2027-01-04T08:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 1h}]}
    - {Reservation: running, queueName: a, start: "2027-01-04T00:00:00Z",
       requests: [{name: w, count: 2, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
- at: "2027-01-04T01:30:00Z"
  note: a one-off becomes a series
  apply:
    - {Reservation: next, queueName: a, recurrence: {schedule: "0 8 * * *", until: "2027-01-07T00:00:00Z"},
       requests: [{name: w, resources: {nvidia.com/gpu: 8}, duration: 1h}]}
