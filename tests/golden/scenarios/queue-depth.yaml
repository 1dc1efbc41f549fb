# A tree has at most ten levels.
- at: "2027-01-04T00:00:00Z"
  note: eleven levels
  apply:
    - {Queue: l1, capacity: {nvidia.com/gpu: 8}}
    - {Queue: l2, parentName: l1, capacity: {default: 100%}}
    - {Queue: l3, parentName: l2, capacity: {default: 100%}}
    - {Queue: l4, parentName: l3, capacity: {default: 100%}}
    - {Queue: l5, parentName: l4, capacity: {default: 100%}}
    - {Queue: l6, parentName: l5, capacity: {default: 100%}}
    - {Queue: l7, parentName: l6, capacity: {default: 100%}}
    - {Queue: l8, parentName: l7, capacity: {default: 100%}}
    - {Queue: l9, parentName: l8, capacity: {default: 100%}}
    - {Queue: l10, parentName: l9, capacity: {default: 100%}}
    - {Queue: l11, parentName: l10, capacity: {default: 100%}}
    - {Reservation: deep, queueName: l11,
       requests: [{name: w, resources: {nvidia.com/gpu: 1}, duration: 1h}]}
