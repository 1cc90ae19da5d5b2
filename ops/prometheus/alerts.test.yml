# A busy ledger and a quiet one raise nothing, and each fault raises its alert.
rule_files: [alerts.yml]
tests:
  - name: healthy
    interval: 1m
    input_series:
      - {series: 'up{job="counterfoil"}', values: 1x60}
      - {series: counterfoil_writing, values: 1x60}
      - {series: counterfoil_clock_confirmed, values: 1x55 0x4}
      - {series: 'counterfoil_statements_total{result="accepted"}', values: 0+600x60}
      - {series: 'counterfoil_problems_total{code="STALE_IAT"}', values: 0+1x60}
      - {series: 'counterfoil_problems_total{code="OVERLOADED"}', values: 0x55 9x4}
      - {series: 'counterfoil_commit_seconds_bucket{le="0.008"}', values: 0+600x60}
      - {series: 'counterfoil_commit_seconds_bucket{le="+Inf"}', values: 0+600x60}
      - {series: 'counterfoil_anchor_lag_entries{by="quorum",instance="busy"}', values: 70x60}
      - {series: 'counterfoil_anchor_time_seconds{by="quorum",instance="busy"}', values: 0+60x60}
      - {series: 'counterfoil_anchor_lag_entries{by="quorum",instance="quiet"}', values: 0x60}
      - {series: 'counterfoil_anchor_time_seconds{by="quorum",instance="quiet"}', values: 0x60}
      - {series: 'counterfoil_anchor_lag_entries{by="timestamp"}', values: 900x60}
      - {series: counterfoil_timestamp_failures_total, values: 3x60}
      - {series: 'counterfoil_witness_failures_total{kind="disagrees"}', values: 1x60}
      - {series: counterfoil_webhook_failures_total, values: 0+1x60}
      - {series: counterfoil_webhook_deliveries_total, values: 0+9x60}
      - {series: 'counterfoil_alerts_open{severity="low"}', values: 4x60}
      - {series: 'counterfoil_backup_age_seconds{instance="backed-up"}', values: 86400+60x60}
      - {series: 'counterfoil_backup_age_seconds{instance="other-node"}', values: 900000x60}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 60m, exp_samples: []}

  - name: faulty
    interval: 1m
    input_series:
      - {series: 'up{job="counterfoil"}', values: 0x60}
      - {series: counterfoil_writing, values: 1x58 0 0}
      - {series: counterfoil_clock_confirmed, values: 0x60}
      - {series: 'counterfoil_statements_total{result="accepted"}', values: 5x60}
      - {series: 'counterfoil_problems_total{code="STALE_IAT"}', values: 0+9x60}
      - {series: 'counterfoil_problems_total{code="OVERLOADED"}', values: 0+9x60}
      - {series: 'counterfoil_problems_total{code="INTERNAL_ERROR"}', values: 0x55 1x4}
      - {series: 'counterfoil_commit_seconds_bucket{le="0.512"}', values: 0+50x60}
      - {series: 'counterfoil_commit_seconds_bucket{le="1.024"}', values: 0+60x60}
      - {series: 'counterfoil_commit_seconds_bucket{le="+Inf"}', values: 0+60x60}
      - {series: 'counterfoil_anchor_lag_entries{by="quorum"}', values: 70x60}
      - {series: 'counterfoil_anchor_time_seconds{by="quorum"}', values: 0x60}
      - {series: 'counterfoil_anchor_lag_entries{by="timestamp"}', values: 70x60}
      - {series: counterfoil_timestamp_failures_total, values: 0+1x60}
      - {series: 'counterfoil_witness_failures_total{kind="disagrees",witness="rose"}', values: 0x55 1x4}
      - {series: 'counterfoil_witness_failures_total{kind="disagrees",witness="at-start"}', values: _x55 1x5}
      - {series: counterfoil_webhook_failures_total, values: 0+1x60}
      - {series: counterfoil_webhook_deliveries_total, values: 7x60}
      - {series: 'counterfoil_alerts_open{severity="high"}', values: 1x60}
      - {series: 'counterfoil_alerts_open{severity="critical"}', values: 1x60}
      - {series: counterfoil_backup_age_seconds, values: 93000+60x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="CounterfoilDown"}', value: 1}
          - {labels: '{alertname="CounterfoilNotWriting"}', value: 1}
          - {labels: '{alertname="CounterfoilWitnessDisagrees"}', value: 2}
          - {labels: '{alertname="CounterfoilInternalErrors"}', value: 1}
          - {labels: '{alertname="CounterfoilOverloaded"}', value: 1}
          - {labels: '{alertname="CounterfoilSlowCommits"}', value: 1}
          - {labels: '{alertname="CounterfoilClockSuspect"}', value: 1}
          - {labels: '{alertname="CounterfoilClockUnconfirmed"}', value: 1}
          - {labels: '{alertname="CounterfoilNotWitnessed"}', value: 1}
          - {labels: '{alertname="CounterfoilNotTimeStamped"}', value: 1}
          - {labels: '{alertname="CounterfoilWebhookStuck"}', value: 1}
          - {labels: '{alertname="CounterfoilBackupOld"}', value: 1}
          - {labels: '{alertname="CounterfoilOpenAlerts"}', value: 1}
