# Two 8-GPU pods for two hours, as soon as they fit. The Job's pods wait for the start.
apiVersion: laycan.dev/v1alpha1
kind: Reservation
metadata: {name: finetune}
spec:
  queueName: training
  idleTimeout: 15m
  requests:
    - name: workers
      count: 2
      resources: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 8}
      duration: 2h
---
apiVersion: batch/v1
kind: Job
metadata: {name: finetune}
spec:
  completions: 2
  parallelism: 2
  # A drain, or the end of its booking, is not a failure of the Job.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    metadata:
      labels: {laycan.dev/reservation: finetune}
    spec:
      restartPolicy: Never
      containers:
        - name: worker
          image: busybox
          command: [sleep, "3600"]
          resources:
            limits: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 8}
