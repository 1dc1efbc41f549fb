# Every label, annotation or other name that begins with laycan.dev/, by where it belongs.
# The admission policies are made from these lists, and a test fails if src/ has one that is not here.
workloadLabels: [book]
# They shape the booking.
workloadAnnotations: [duration, start, earliest-start, deadline, priority, colocate-by, at-end, restartable]
podLabels: [queue, reservation, gang, opt-out]
podAnnotations: [gang-size]
# Annotations that laycan writes on workloads and pods.
written: [booked-by, promised-start, state, released]
# Not in the metadata of a workload or a pod.
elsewhere: [admission, booking, derived-from, hosts, node-agents, pods, pool, rotated-at, unsettled-writes, workload, yarn-label, yarn-path]
