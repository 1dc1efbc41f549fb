# The kinds of workload that laycan knows without being told. docs/workloads.md explains the fields.
- apiVersion: batch/v1
  kind: Job
  resource: jobs
  suspend: /spec/suspend
  timeLimit: /spec/activeDeadlineSeconds
  clearBeforeEdit: /status/startTime
  pods:
    - name: pods
      template: /spec/template
      count: [{field: /spec/parallelism, atMost: /spec/completions}]
  completions: /spec/completions
  succeeded: [{condition: Complete}]
  failed: [{condition: Failed}]

- apiVersion: jobset.x-k8s.io/v1alpha2
  kind: JobSet
  resource: jobsets
  suspend: /spec/suspend
  pods:
    - each: /spec/replicatedJobs
      nameField: /name
      template: /template/spec/template
      count:
        - {field: /replicas}
        - {field: /template/spec/parallelism, atMost: /template/spec/completions}
  succeeded: [{condition: Completed}]
  failed: [{condition: Failed}]

- apiVersion: kubeflow.org/v1
  kind: PyTorchJob
  resource: pytorchjobs
  suspend: /spec/runPolicy/suspend
  timeLimit: /spec/runPolicy/activeDeadlineSeconds
  pods:
    - each: /spec/pytorchReplicaSpecs
      template: /template
      count: [{field: /replicas}]
  succeeded: [{condition: Succeeded}]
  failed: [{condition: Failed}]

- apiVersion: kubeflow.org/v2beta1
  kind: MPIJob
  resource: mpijobs
  suspend: /spec/runPolicy/suspend
  timeLimit: /spec/runPolicy/activeDeadlineSeconds
  pods:
    - each: /spec/mpiReplicaSpecs
      template: /template
      count: [{field: /replicas}]
  succeeded: [{condition: Succeeded}]
  failed: [{condition: Failed}]

- apiVersion: ray.io/v1
  kind: RayJob
  resource: rayjobs
  suspend: /spec/suspend
  timeLimit: /spec/activeDeadlineSeconds
  pods:
    - name: head
      template: /spec/rayClusterSpec/headGroupSpec/template
    - each: /spec/rayClusterSpec/workerGroupSpecs
      nameField: /groupName
      template: /template
      count:
        - {field: /replicas, atLeast: /minReplicas, atMost: /maxReplicas}
        - {field: /numOfHosts}
    - name: submitter
      template: /spec/submitterPodTemplate
  succeeded: [{field: /status/jobDeploymentStatus, values: [Complete]}]
  failed: [{field: /status/jobDeploymentStatus, values: [Failed, ValidationFailed]}]
