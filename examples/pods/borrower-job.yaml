# Runs in whatever is not booked. It carries the gate itself, so it needs no webhook.
apiVersion: batch/v1
kind: Job
metadata: {name: sweep}
spec:
  completions: 20
  parallelism: 8
  # An eviction is not a failure of the Job.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    metadata:
      labels: {laycan.dev/queue: experiments}
    spec:
      schedulingGates: [{name: laycan.dev/admission}]
      # With this, a pod starts only where it ends before the room is booked.
      activeDeadlineSeconds: 1800
      restartPolicy: Never
      containers:
        - name: trial
          image: busybox
          command: [sleep, "600"]
          resources:
            limits: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 1}
