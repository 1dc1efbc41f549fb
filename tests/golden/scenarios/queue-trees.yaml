# The conditions of Queues.
- at: "2027-01-04T00:00:00Z"
  note: trees that are broken in each way
  apply:
    - {Queue: pool, capacity: {cpu: 100, nvidia.com/gpu: 8}}
    - {Queue: greedy-a, parentName: pool, capacity: {cpu: 80%, nvidia.com/gpu: 8}}
    - {Queue: greedy-b, parentName: pool, capacity: {cpu: 80%, nvidia.com/gpu: 4}}
    - {Queue: orphan, parentName: missing, capacity: {default: 50%}}
    - {Queue: below-orphan, parentName: orphan, capacity: {default: 50%}}
    - {Queue: loop-a, parentName: loop-b, capacity: {default: 50%}}
    - {Queue: loop-b, parentName: loop-a, capacity: {default: 50%}}
    - {Queue: share-of-nothing, capacity: {cpu: 50%}}
    - {Queue: half-a-device, capacity: {nvidia.com/gpu: 1500m}}
    - {Queue: bad-selector, capacity: {cpu: 1}, namespaceSelector: {matchExpressions: [{key: team, operator: In}]}}
    - {Queue: closed, capacity: {cpu: 1}, state: Closed}
    - {Queue: below-closed, parentName: closed, capacity: {default: 100%}}
- at: "2027-01-04T00:01:00Z"
  note: some are mended
  delete: [Queue greedy-b]
  apply:
    - {Queue: missing, capacity: {cpu: 8}}
    - {Queue: half-a-device, capacity: {nvidia.com/gpu: 2}}
