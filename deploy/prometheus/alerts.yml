# A closed shop sends nothing, so no rule here looks at throughput alone or at the age of the last tick.
groups:
  - name: streammine
    rules:
      - alert: StreammineDown
        expr: up{job=~"streammine.*"} == 0 or absent(up{job=~"streammine.*"})
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: Prometheus cannot reach streammine, or knows of no instance.
          runbook: docs/operations.md#streamminedown

      - alert: StreammineRestarting
        expr: changes(process_start_time_seconds{job=~"streammine.*"}[30m]) >= 4
        labels:
          severity: critical
        annotations:
          summary: streammine keeps ending and being started again.
          runbook: docs/operations.md#streamminerestarting

      - alert: StreammineStuck
        expr: streammine_healthy == 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: The loop has stopped turning.
          runbook: docs/operations.md#streamminestuck

      - alert: StreammineNotReady
        expr: streammine_ready == 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: streammine cannot reach Kafka, or cannot finish restoring its window.
          runbook: docs/operations.md#streamminenotready

      # The least lag over ten minutes, so that a burst does not count. Nor does a backlog that is clearing.
      - alert: StreammineFallingBehind
        expr: |
          min_over_time(streammine_lag_records[10m]) > 1000
          and min_over_time(streammine_lag_records[10m]) > 0.9 * min_over_time(streammine_lag_records[10m] offset 10m)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Records are waiting in the input topic, and the backlog is not clearing.
          runbook: docs/operations.md#streamminefallingbehind

      - alert: StreammineTicksSkipped
        expr: increase(streammine_skipped_ticks_total[30m]) > 0
        labels:
          severity: warning
        annotations:
          summary: The thresholds let through too many patterns, so the published rules are going stale.
          runbook: docs/operations.md#streammineticksskipped

      # Also held against the week's traffic: at night, a trickle of bad records would be all that there is.
      - alert: StreammineRejectsRising
        expr: |
          sum by (job) (rate(streammine_rejected_total[15m])) > 0.05 * sum by (job) (rate(streammine_baskets_total[15m]))
          and sum by (job) (rate(streammine_rejected_total[15m])) > 0.05 * sum by (job) (rate(streammine_baskets_total[7d]))
          and sum by (job) (increase(streammine_rejected_total[15m])) > 20
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: More than one record is rejected for every twenty baskets accepted.
          runbook: docs/operations.md#streamminerejectsrising

      # One till's wrong clock brings no rejects, but its sales are left out until it is set.
      - alert: StreammineWrongClock
        expr: |
          streammine_waiting_baskets > min_over_time(streammine_waiting_baskets[1h])
          or (streammine_waiting_baskets > 0 and time() - process_start_time_seconds < 3600)
          or increase(streammine_rejected_total{reason="wrong_clock"}[1h]) > 0
        for: 4m
        labels:
          severity: warning
        annotations:
          summary: Baskets do not count, because their time is far ahead of the rest of the feed.
          runbook: docs/operations.md#streamminewrongclock

      # One failure is usual when a shard changes hands.
      - alert: StreammineCommitsFailing
        expr: increase(streammine_commit_failures_total[15m]) >= 3
        labels:
          severity: critical
        annotations:
          summary: Commits to Kafka keep failing, and each failure costs a restore.
          runbook: docs/operations.md#streamminecommitsfailing

      # This mostly happens just after a start, so the first sample may already count it and show no increase.
      - alert: StreammineInputExpired
        expr: |
          increase(streammine_rejected_total{reason="input_expired"}[1h]) > 0
          or (streammine_rejected_total{reason="input_expired"} > 0 and ignoring (reason) time() - process_start_time_seconds < 3600)
        labels:
          severity: warning
        annotations:
          summary: Kafka deleted records before they were read.
          runbook: docs/operations.md#streammineinputexpired
