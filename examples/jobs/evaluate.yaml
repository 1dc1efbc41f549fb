# A Job that says nothing of laycan, for `laycan submit`.
apiVersion: batch/v1
kind: Job
metadata:
  name: evaluate
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: evaluate
          image: busybox
          command: [sleep, "60"]
          resources: {limits: {nvidia.com/gpu: 4}}
