# promtool test rules deploy/prometheus/alerts_test.yml
# A sample a minute. `5+2x30` rises from 5 by 2 for 30 minutes, and `5x30` stays at 5.
rule_files:
  - alerts.yml

tests:
  - name: nothing fires while the shop is closed from Saturday evening to Monday, nor when it reopens
    interval: 1m
    input_series:
      - { series: 'up{job="streammine", instance="a"}', values: 1x2940 }
      - { series: 'process_start_time_seconds{job="streammine", instance="a"}', values: 0x2940 }
      - { series: 'streammine_healthy{job="streammine", instance="a"}', values: 1x2940 }
      - { series: 'streammine_ready{job="streammine", instance="a"}', values: 1x2940 }
      - { series: 'streammine_lag_records{job="streammine", instance="a"}', values: 40x600 2x2280 50000 40x58 }
      - { series: 'streammine_baskets_total{job="streammine", instance="a"}', values: 0+3000x600 1800000x2280 1803000+3000x58 }
      - { series: 'streammine_ticks_total{job="streammine", instance="a"}', values: 0+6x600 3600x2280 3606+6x58 }
      - { series: 'streammine_skipped_ticks_total{job="streammine", instance="a"}', values: 0x2940 }
      - { series: 'streammine_commit_failures_total{job="streammine", instance="a"}', values: 0x2940 }
      - { series: 'streammine_rejected_total{job="streammine", instance="a", reason="input_expired"}', values: 0x2940 }
      # A till that sends a heartbeat into the topic, day and night.
      - { series: 'streammine_rejected_total{job="streammine", instance="a", reason="no_items"}', values: 0+4x2940 }
    promql_expr_test:
      - { expr: "count_over_time(ALERTS{alertstate='firing'}[49h])", eval_time: 49h, exp_samples: [] }

  - name: down, though not for a quick restart
    interval: 1m
    input_series:
      - { series: 'up{job="streammine", instance="a"}', values: 1 0 0 1 1 0x5 }
    promql_expr_test:
      - { expr: &firing "count by (alertname) (ALERTS{alertstate='firing'})", eval_time: 2m, exp_samples: [] }
      - { expr: *firing, eval_time: 9m, exp_samples: [{ labels: '{alertname="StreammineDown"}', value: 1 }] }

  - name: down when the last instance has left service discovery
    interval: 1m
    input_series:
      - { series: 'up{job="streammine", instance="a"}', values: 1 1 stale }
    promql_expr_test:
      - { expr: *firing, eval_time: 6m, exp_samples: [{ labels: '{alertname="StreammineDown"}', value: 1 }] }

  - name: restarting, though not for an upgrade and a rollback
    interval: 1m
    input_series:
      - &up { series: 'up{job="streammine", instance="a"}', values: 1x180 }
      - { series: 'process_start_time_seconds{job="streammine", instance="a"}', values: 0x4 300x4 600x4 900+60x5 }
    promql_expr_test:
      - { expr: *firing, eval_time: 14m, exp_samples: [] }
      - { expr: *firing, eval_time: 18m, exp_samples: [{ labels: '{alertname="StreammineRestarting"}', value: 1 }] }

  - name: stuck, though not if the supervisor has dealt with it
    interval: 1m
    input_series:
      - *up
      - { series: 'streammine_healthy{job="streammine", instance="a"}', values: 1 0 0 1 1 0x5 }
    promql_expr_test:
      - { expr: *firing, eval_time: 2m, exp_samples: [] }
      - { expr: *firing, eval_time: 9m, exp_samples: [{ labels: '{alertname="StreammineStuck"}', value: 1 }] }

  - name: not ready, though not for a compile and a restore
    interval: 1m
    input_series:
      - *up
      - { series: 'streammine_ready{job="streammine", instance="a"}', values: 0x5 1x4 0x15 }
    promql_expr_test:
      - { expr: *firing, eval_time: 5m, exp_samples: [] }
      - { expr: *firing, eval_time: 22m, exp_samples: [{ labels: '{alertname="StreammineNotReady"}', value: 1 }] }

  - name: falling behind, or staying behind
    interval: 1m
    input_series:
      - *up
      - { series: 'streammine_lag_records{job="streammine", instance="growing"}', values: 0+500x40 }
      - { series: 'streammine_lag_records{job="streammine", instance="not moving"}', values: 0 8000x40 }
    promql_expr_test:
      - { expr: *firing, eval_time: 30m, exp_samples: [{ labels: '{alertname="StreammineFallingBehind"}', value: 2 }] }

  - name: not falling behind when catching up, after bursts, or on a pipe
    interval: 1m
    input_series:
      - *up
      - { series: 'streammine_lag_records{job="streammine", instance="catching up"}', values: 0x20 6000000-100000x60 }
      - { series: 'streammine_lag_records{job="streammine", instance="bursts"}', values: 90000x7 0 90000x7 0 90000x7 0 90000x7 0 }
      - { series: 'streammine_lag_records{job="streammine", instance="pipe"}', values: NaN NaN NaN NaN NaN NaN }
    promql_expr_test:
      - { expr: "count_over_time(ALERTS{alertstate='firing'}[90m])", eval_time: 90m, exp_samples: [] }

  - name: ticks skipped, until half an hour has passed without one
    interval: 1m
    input_series:
      - *up
      - { series: 'streammine_skipped_ticks_total{job="streammine", instance="a"}', values: 0x5 1x60 }
    promql_expr_test:
      - { expr: *firing, eval_time: 7m, exp_samples: [{ labels: '{alertname="StreammineTicksSkipped"}', value: 1 }] }
      - { expr: *firing, eval_time: 40m, exp_samples: [] }

  - name: rejects rising, from one in a hundred to every record
    interval: 1m
    input_series:
      - *up
      - { series: 'streammine_baskets_total{job="streammine", instance="a"}', values: 0+1000x60 60000x120 }
      - { series: 'streammine_rejected_total{job="streammine", instance="a", reason="bad_json"}', values: 0+10x60 1600+1000x120 }
    promql_expr_test:
      - { expr: *firing, eval_time: 60m, exp_samples: [] }
      - { expr: *firing, eval_time: 75m, exp_samples: [{ labels: '{alertname="StreammineRejectsRising"}', value: 1 }] }
      - { expr: *firing, eval_time: 3h, exp_samples: [{ labels: '{alertname="StreammineRejectsRising"}', value: 1 }] }

  - name: a single basket with a wrong clock in a busy shop, before the first scrape or later
    interval: 1m
    input_series:
      - *up
      - { series: 'process_start_time_seconds{job="streammine", instance="a"}', values: 0x180 }
      - { series: 'streammine_baskets_total{job="streammine", instance="a"}', values: 0+1000x180 }
      - { series: 'streammine_waiting_baskets{job="streammine", instance="a"}', values: 1x120 2x60 }
    promql_expr_test:
      - { expr: *firing, eval_time: 5m, exp_samples: [{ labels: '{alertname="StreammineWrongClock"}', value: 1 }] }
      - { expr: *firing, eval_time: 90m, exp_samples: [] }
      - { expr: *firing, eval_time: 130m, exp_samples: [{ labels: '{alertname="StreammineWrongClock"}', value: 1 }] }

  - name: commits failing, though not for a change of owner
    interval: 1m
    input_series:
      - *up
      - { series: 'streammine_commit_failures_total{job="streammine", instance="a"}', values: 0x10 1x20 2+1x5 }
    promql_expr_test:
      - { expr: *firing, eval_time: 12m, exp_samples: [] }
      - { expr: *firing, eval_time: 36m, exp_samples: [{ labels: '{alertname="StreammineCommitsFailing"}', value: 1 }] }

  - name: input expired, before the first scrape or later
    interval: 1m
    input_series:
      - *up
      - { series: 'process_start_time_seconds{job="streammine", instance="a"}', values: 0x180 }
      - { series: 'streammine_rejected_total{job="streammine", instance="a", reason="input_expired"}', values: 1x120 2x60 }
    promql_expr_test:
      - { expr: *firing, eval_time: 5m, exp_samples: [{ labels: '{alertname="StreammineInputExpired"}', value: 1 }] }
      - { expr: *firing, eval_time: 90m, exp_samples: [] }
      - { expr: *firing, eval_time: 125m, exp_samples: [{ labels: '{alertname="StreammineInputExpired"}', value: 1 }] }
