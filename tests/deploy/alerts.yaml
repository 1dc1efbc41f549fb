# For `promtool test rules`: each alert fires on its fault, and none on a healthy install.
rule_files:
  - ../../deploy/chart/files/alerts.yaml

tests:
  - name: a healthy pair, through a handover and the conflicts of a busy cluster
    interval: 1m
    input_series:
      - {series: 'laycan_leader{pod="a"}', values: 1+0x20 0+0x40}
      - {series: 'laycan_leader{pod="b"}', values: 0+0x21 1+0x39}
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
