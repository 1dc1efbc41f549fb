# The reasons for a no, and what lifts them.
- at: "2027-01-04T00:00:00Z"
  note: each is refused
  apply:
    - {Namespace: ml, labels: {team: ml}}
    - {Queue: pool, capacity: {cpu: 16, nvidia.com/gpu: 8}, horizon: 7d}
    - {Queue: team, parentName: pool, capacity: {default: 50%}}
    - {Queue: closed, parentName: pool, capacity: {default: 25%}, state: Closed}
    - {Queue: private, parentName: pool, capacity: {default: 25%}, namespaceSelector: {matchLabels: {team: ml}}}
    - {Queue: orphan, parentName: later, capacity: {default: 100%}}
    - {Reservation: holder, queueName: team, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 4}, duration: 2h}]}
    - {Reservation: overcommit, queueName: team, start: "2027-01-04T02:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 2h}]}
    - {Reservation: overcommit-window, queueName: team, earliestStart: "2027-01-04T00:30:00Z", deadline: "2027-01-04T03:30:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: not-found, queueName: missing,
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: not-ready, queueName: orphan,
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: closed, queueName: closed,
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: beyond, queueName: team, start: "2027-01-12T00:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: too-long, queueName: team,
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 8d}]}
    - {Reservation: exceeds, queueName: team,
       requests: [{name: w, count: 5, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: unknown-resource, queueName: team,
       requests: [{name: w, resources: {example.com/fpga: 1}, duration: 1h}]}
    - {Reservation: not-a-leaf, queueName: pool,
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: not-allowed, queueName: private,
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: ml/allowed, queueName: private,
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: past, queueName: team, start: "2027-01-03T00:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
- at: "2027-01-04T00:10:00Z"
  note: the causes go away
  delete: [Reservation holder]
  apply:
    - {Namespace: default, labels: {team: ml}}
    - {Queue: closed, parentName: pool, capacity: {default: 25%}}
    - {Queue: later, capacity: {nvidia.com/gpu: 2}}
    - {Queue: missing, capacity: {nvidia.com/gpu: 2}}
- at: "2027-01-06T00:00:00Z"
  note: the horizon has moved on
