# Roots that follow nodes, counted in sums.
- at: "2027-01-04T00:00:00Z"
  note: two roots, with overhead and nodes that do not count
  apply:
    - {Node: n1, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
    - {Node: n2, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
    - {Node: cordoned, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}, unschedulable: true}
    - {Node: down, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}, ready: false}
    - {Node: other, labels: {pool: other}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "4"}}
    - {Pod: kube-system/agent, nodeName: n1, requests: {cpu: "2"}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: agent, controller: true}]}
    - {Queue: pool, nodeSelector: {matchLabels: {pool: gpu}}, capacity: {cpu: 90%}}
    - {Queue: rest, nodeSelector: {}}
    - {Reservation: sums, queueName: pool, start: "2027-01-04T01:00:00Z",
       requests: [{name: w, count: 3, resources: {nvidia.com/gpu: 5}, duration: 1h}]}
    - {Reservation: no-node-fits, queueName: pool,
       requests: [{name: w, resources: {nvidia.com/gpu: 9}, duration: 1h}]}
- at: "2027-01-04T00:10:00Z"
  note: a node is lost
  delete: [Node n2]
- at: "2027-01-04T00:11:00Z"
  note: another is uncordoned
  apply:
    - {Node: cordoned, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "8"}}
- at: "2027-01-04T00:20:00Z"
  note: a larger one joins
  apply:
    - {Node: large, labels: {pool: gpu}, allocatable: {cpu: "32", pods: "110", nvidia.com/gpu: "16"}}
