# Values for the chart: a kind that laycan does not know, and a row that replaces a built-in one.
workloads:
  kinds:
    - apiVersion: example.com/v1
      kind: Render
      resource: renders
      suspend: /spec/paused
      timeLimit: /spec/seconds
      pods:
        - each: /spec/stages
          nameField: /name
          template: /pod
          count: [{field: /copies}]
      succeeded: [{field: /status/state, values: [Done]}]
      failed: [{field: /status/state, values: [Broken]}]
    - apiVersion: kubeflow.org/v1
      kind: MPIJob
      resource: mpijobs
      suspend: /spec/runPolicy/suspend
      pods:
        - each: /spec/mpiReplicaSpecs
          template: /template
          count: [{field: /replicas}]
      succeeded: [{condition: Succeeded}]
      failed: [{condition: Failed}]
