# Prometheus alert rules. docs/operations.md says what to do about each.
groups:
  - name: laycan
    rules:
      - alert: LaycanNoLeader
        expr: absent(laycan_leader == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No laycan replica leads, so no Reservation is being decided.
      - alert: LaycanTwoLeaders
        expr: sum(laycan_leader) > 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Two laycan installs lead at once, and may promise the same capacity twice.
      - alert: LaycanNotDeciding
        expr: laycan_leader == 1 and laycan_planner_ready == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The laycan replica that leads decides nothing.
      - alert: LaycanListFailing
        expr: max by (resource) (laycan_list_failing_seconds) > 120
        labels:
          severity: critical
        annotations:
          summary: "laycan cannot list {{ $labels.resource }}."
      - alert: LaycanWatchFailing
        expr: |
          max by (resource) (rate(laycan_watch_errors_total[5m])) > 0.05
            unless max by (resource) (laycan_list_failing_seconds) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "laycan cannot watch {{ $labels.resource }}, and so misses their changes."
      - alert: LaycanUnreadableBooking
        expr: max by (namespace, name) (laycan_unreadable_bookings) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "laycan cannot read the booking of {{ $labels.namespace }}/{{ $labels.name }}."
      - alert: LaycanUnreadableObject
        expr: max by (resource, namespace, name) (laycan_unreadable_objects) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "laycan cannot read {{ $labels.resource }} {{ $labels.namespace }}/{{ $labels.name }}."
      - alert: LaycanNoStandby
        expr: count(laycan_leader) == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Only one laycan replica is up.
      - alert: LaycanBookingsAtRisk
        expr: max(laycan_reservations_at_risk) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "Bookings that laycan may be unable to honour: {{ $value }}."
      - alert: LaycanWritesFailing
        expr: |
          sum(rate(laycan_writes_total{outcome!~"stored|conflict"}[5m]))
            / sum(rate(laycan_writes_total[5m])) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Over a tenth of laycan's writes to the API server fail.
      - alert: LaycanSlowDecisions
        expr: histogram_quantile(0.9, sum by (le) (rate(laycan_decision_seconds_bucket[10m]))) > 2
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A tenth of laycan's decisions take over 2 seconds.
