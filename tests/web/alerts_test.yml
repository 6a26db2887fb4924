rule_files:
  - ../../deploy/prometheus/alerts.yml
evaluation_interval: 5m
tests:
  - name: one replica that answers is enough
    interval: 5m
    input_series:
      - { series: 'up{job="planwatch", instance="a"}', values: 0x12 }
      - { series: 'up{job="planwatch", instance="b"}', values: 1x5 0x6 }
    alert_rule_test:
      - { eval_time: 25m, alertname: PlanwatchDown }
      - eval_time: 50m
        alertname: PlanwatchDown
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "No planwatch process answers, so nothing is being checked." }
  - name: two replicas and a turn from stale to failing make one alert
    interval: 5m
    input_series:
      - { series: 'planwatch_workspace_health{workspace="db", health="stale", instance="a"}', values: 1x100 }
      - { series: 'planwatch_workspace_health{workspace="db", health="failing", instance="a"}', values: _x100 1x100 }
      - { series: 'planwatch_workspace_health{workspace="db", health="failing", instance="b"}', values: _x100 1x100 }
      - { series: 'planwatch_workspace_health{workspace="dns", health="ok", instance="a"}', values: 1x200 }
    alert_rule_test:
      - eval_time: 13h
        alertname: PlanwatchWorkspaceUnchecked
        exp_alerts:
          - exp_labels: { severity: warning, workspace: db }
            exp_annotations: { summary: db has had no complete plan for over 12 hours. }
