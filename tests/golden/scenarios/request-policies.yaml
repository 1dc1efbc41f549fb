# Each requestPolicy, around a booking that takes 6 of 8 GPUs from 02:00 to 04:00.
- at: "2027-01-04T00:00:00Z"
  note: one Reservation of each policy
  apply:
    - {Queue: pool, capacity: {cpu: 64, nvidia.com/gpu: 8}}
    - {Reservation: blocker, queueName: pool, start: "2027-01-04T02:00:00Z",
       requests: [{name: w, resources: {nvidia.com/gpu: 6}, duration: 2h}]}
    - {Reservation: together, queueName: pool,
       requests: [{name: a, resources: {nvidia.com/gpu: 4}, duration: 3h},
                  {name: b, count: 2, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
    - {Reservation: ordered, queueName: pool, requestPolicy: Ordered,
       requests: [{name: a, resources: {nvidia.com/gpu: 4}, duration: 1h},
                  {name: b, resources: {nvidia.com/gpu: 8}, duration: 1h},
                  {name: c, resources: {nvidia.com/gpu: 1}, duration: 30m}]}
    - {Reservation: no-gap, queueName: pool, requestPolicy: OrderedNoGap,
       requests: [{name: a, resources: {nvidia.com/gpu: 3}, duration: 1h},
                  {name: b, resources: {nvidia.com/gpu: 6}, duration: 90m}]}
    - {Reservation: any, queueName: pool, requestPolicy: Any, deadline: "2027-01-04T04:00:00Z",
       requests: [{name: big, resources: {nvidia.com/gpu: 8}, duration: 3h},
                  {name: small, resources: {nvidia.com/gpu: 2}, duration: 2h}]}
    - {Reservation: independent, queueName: pool, requestPolicy: Independent,
       requests: [{name: a, resources: {nvidia.com/gpu: 8}, duration: 1h},
                  {name: b, resources: {nvidia.com/gpu: 1}, duration: 4h},
                  {name: c, resources: {nvidia.com/gpu: 2}, duration: 20m}]}
    - {Reservation: independent-at, queueName: pool, requestPolicy: Independent, start: "2027-01-05T00:00:00Z",
       requests: [{name: a, resources: {nvidia.com/gpu: 4}, duration: 1h},
                  {name: b, resources: {nvidia.com/gpu: 4}, duration: 2h}]}
    - {Reservation: any-refused, queueName: pool, requestPolicy: Any, start: "2027-01-04T02:00:00Z",
       requests: [{name: big, resources: {nvidia.com/gpu: 8}, duration: 1h},
                  {name: small, resources: {nvidia.com/gpu: 4}, duration: 1h}]}
- at: "2027-01-04T02:30:00Z"
  note: some are under way
- at: "2027-01-06T00:00:00Z"
  note: all are over
