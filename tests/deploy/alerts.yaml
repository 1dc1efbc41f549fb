# For `promtool test rules`: each alert fires on its fault, and none on a healthy install.
rule_files:
  - ../../deploy/chart/files/alerts.yaml

tests:
  - name: a healthy pair, through a handover and the conflicts of a busy cluster
    interval: 1m
    input_series:
      - {series: 'laycan_leader{pod="a"}', values: 1+0x20 0+0x40}
      - {series: 'laycan_leader{pod="b"}', values: 0+0x21 1+0x39}
      - {series: 'laycan_planner_ready{pod="a"}', values: 1+0x20 0 1+0x39}
      - {series: 'laycan_planner_ready{pod="b"}', values: 1+0x21 0 0 1+0x37}
      - {series: 'laycan_list_failing_seconds{resource="pods"}', values: 0+0x20 10 70 0+0x38}
      - {series: 'laycan_watch_errors_total{resource="pods"}', values: 0+0x20 12 24 24+0x38}
      - {series: laycan_reservations_at_risk, values: 0+0x60}
      - {series: 'laycan_writes_total{outcome="stored"}', values: 0+10x60}
      - {series: 'laycan_writes_total{outcome="conflict"}', values: 0+10x60}
      - {series: 'laycan_decision_seconds_bucket{le="1"}', values: 0+10x60}
      - {series: 'laycan_decision_seconds_bucket{le="+Inf"}', values: 0+10x60}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[1h])
        eval_time: 1h
        exp_samples: []

  - name: nothing is scraped
    interval: 1m
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="LaycanNoLeader"}', value: 1}

  - name: one replica, which does not lead
    interval: 1m
    input_series:
      - {series: laycan_leader, values: 0+0x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="LaycanNoLeader"}', value: 1}
          - {labels: '{alertname="LaycanNoStandby"}', value: 1}

  - name: two leaders, failed writes, slow decisions and a shortage
    interval: 1m
    input_series:
      - {series: 'laycan_leader{pod="a"}', values: 1+0x30}
      - {series: 'laycan_leader{pod="b"}', values: 1+0x30}
      - {series: laycan_reservations_at_risk, values: 3+0x30}
      - {series: 'laycan_writes_total{outcome="stored"}', values: 0+10x30}
      - {series: 'laycan_writes_total{outcome="lost"}', values: 0+5x30}
      - {series: 'laycan_decision_seconds_bucket{le="4"}', values: 0+1x30}
      - {series: 'laycan_decision_seconds_bucket{le="+Inf"}', values: 0+10x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="LaycanTwoLeaders"}', value: 1}
          - {labels: '{alertname="LaycanBookingsAtRisk"}', value: 1}
          - {labels: '{alertname="LaycanWritesFailing"}', value: 1}
          - {labels: '{alertname="LaycanSlowDecisions"}', value: 1}

  - name: a leader whose list of pods keeps failing, and whose watch of nodes does
    interval: 1m
    input_series:
      - {series: 'laycan_leader{pod="a"}', values: 1+0x20}
      - {series: 'laycan_planner_ready{pod="a"}', values: 0+0x20}
      - {series: 'laycan_list_failing_seconds{resource="pods"}', values: 0+60x20}
      - {series: 'laycan_watch_errors_total{resource="pods"}', values: 0+12x20}
      - {series: 'laycan_list_failing_seconds{resource="nodes"}', values: 0+0x20}
      - {series: 'laycan_watch_errors_total{resource="nodes"}', values: 0+12x20}
    promql_expr_test:
      - expr: count by (alertname, resource) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="LaycanNotDeciding"}', value: 1}
          - {labels: '{alertname="LaycanListFailing", resource="pods"}', value: 1}
          - {labels: '{alertname="LaycanWatchFailing", resource="nodes"}', value: 1}

  - name: two leaders, and objects that cannot be read
    interval: 1m
    input_series:
      - {series: 'laycan_leader{pod="a"}', values: 1+0x10}
      - {series: 'laycan_leader{pod="b"}', values: 1+0x10}
      - {series: 'laycan_unreadable_bookings{pod="a", namespace="ml", name="train"}', values: 1+0x10}
      - {series: 'laycan_unreadable_bookings{pod="b", namespace="ml", name="train"}', values: 1+0x10}
      - {series: 'laycan_unreadable_objects{resource="pods", namespace="ml", name="odd"}', values: 1+0x10}
    promql_expr_test:
      - expr: count by (alertname, namespace, name) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="LaycanTwoLeaders"}', value: 1}
          - {labels: '{alertname="LaycanUnreadableBooking", namespace="ml", name="train"}', value: 1}
          - {labels: '{alertname="LaycanUnreadableObject", namespace="ml", name="odd"}', value: 1}
