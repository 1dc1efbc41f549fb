# A Job that books itself: 2 pods of 8 GPUs for 12 hours, in the queue research.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  labels: {laycan.dev/book: research}
  annotations: {laycan.dev/duration: 12h}
spec:
  suspend: true # laycan resumes it; with laycan's webhook, this line can go
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: train
          image: busybox
          command: [sleep, "60"]
          resources: {limits: {nvidia.com/gpu: 8}}
