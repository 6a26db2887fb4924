# Alert rules for planwatch. They expect its scrape job to be named "planwatch".
# planwatch tells people of findings itself; these mostly watch the watcher.
# Replicas report the same figures from their shared store, so each rule takes the greatest.
groups:
  - name: planwatch
    rules:
      - alert: PlanwatchDown
        expr: absent(up{job="planwatch"} == 1)
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: No planwatch process answers, so nothing is being checked.
      - alert: PlanwatchScheduleStuck
        expr: planwatch_schedule_pause_seconds > 60
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has stopped starting runs. Read its log."
      - alert: PlanwatchDeliveriesFailed
        expr: max by (channel) (planwatch_failed_deliveries) > 0
        labels:
          severity: warning
        annotations:
          summary: "Messages did not reach {{ $labels.channel }}. Fix it, then run planwatch notify retry."
      - alert: PlanwatchDeliveriesWaiting
        expr: max by (channel) (planwatch_queued_deliveries) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "Messages for {{ $labels.channel }} have waited for 30 minutes."
      - alert: PlanwatchQueueNotDraining
        expr: max(planwatch_queue_depth) > 0
        for: 3h
        labels:
          severity: warning
        annotations:
          summary: Runs have been waiting for three hours. Raise concurrency, add a replica or plan less often.
      - alert: PlanwatchWorkspaceUnchecked
        expr: max by (workspace) (planwatch_workspace_health{health=~"failing|stale|unchecked"}) > 0
        for: 12h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.workspace }} has had no complete plan for over 12 hours."
      - alert: PlanwatchCriticalFinding
        expr: max by (workspace, kind) (planwatch_open_findings{severity="critical"}) > 0
        for: 1d
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.workspace }} has had a critical {{ $labels.kind }} finding open for a day."
