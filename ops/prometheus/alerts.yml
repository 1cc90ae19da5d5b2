# Alert rules for a ledger that is scraped as the job `counterfoil`.
# docs/runbook.md says what to do about each. `promtool test rules alerts.test.yml` tests them.
groups:
  - name: counterfoil
    rules:
      - alert: CounterfoilDown
        expr: up{job="counterfoil"} == 0 or absent(up{job="counterfoil"})
        for: 2m
        labels: {severity: page}
        annotations:
          summary: The ledger cannot be scraped.

      - alert: CounterfoilNotWriting
        expr: counterfoil_writing == 0
        labels: {severity: page}
        annotations:
          summary: The ledger has stopped taking statements.

      - alert: CounterfoilWitnessDisagrees
        # The count starts at 0 with the server, and the first rise may come before the first scrape.
        expr: >
          increase(counterfoil_witness_failures_total{kind="disagrees"}[15m]) > 0
          or counterfoil_witness_failures_total{kind="disagrees"} > 0
          unless counterfoil_witness_failures_total{kind="disagrees"} offset 15m
        labels: {severity: page}
        annotations:
          summary: A witness has seen another history than this data folder holds.

      - alert: CounterfoilInternalErrors
        expr: increase(counterfoil_problems_total{code="INTERNAL_ERROR"}[10m]) > 0
        labels: {severity: page}
        annotations:
          summary: Deposits fail inside the ledger.

      - alert: CounterfoilOverloaded
        expr: rate(counterfoil_problems_total{code="OVERLOADED"}[2m]) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: The writer's queue keeps filling, and deposits are put off.

      - alert: CounterfoilSlowCommits
        expr: histogram_quantile(0.99, rate(counterfoil_commit_seconds_bucket[5m])) > 0.5
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: One commit in a hundred takes over half a second.

      - alert: CounterfoilClockSuspect
        expr: >
          sum without (code) (rate(counterfoil_problems_total{code="STALE_IAT"}[5m]))
          > sum without (result) (rate(counterfoil_statements_total[5m]))
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: More statements are turned away for their time than are recorded.

      - alert: CounterfoilClockUnconfirmed
        expr: counterfoil_clock_confirmed == 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: The log's time does not follow the server's clock, so deadlines are late or stand still.

      - alert: CounterfoilNotWitnessed
        # A busy log always has a lag, and a quiet one an old cosignature. Both at once are the fault.
        expr: >
          counterfoil_anchor_lag_entries{by="quorum"} > 0
          and time() - counterfoil_anchor_time_seconds{by="quorum"} > 600
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: New entries have had no quorum of witnesses for ten minutes.

      - alert: CounterfoilNotTimeStamped
        expr: >
          counterfoil_anchor_lag_entries{by="timestamp"} > 0
          and ignoring (by) increase(counterfoil_timestamp_failures_total[15m]) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: The time-stamp authority keeps failing.

      - alert: CounterfoilWebhookStuck
        expr: >
          increase(counterfoil_webhook_failures_total[15m]) > 0
          unless increase(counterfoil_webhook_deliveries_total[15m]) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: A webhook's receiver takes no event.

      - alert: CounterfoilBackupOld
        # A backup of any one node of a cluster will do.
        expr: min without (instance) (counterfoil_backup_age_seconds) > 26 * 3600
        labels: {severity: ticket}
        annotations:
          summary: No backup has been made for 26 hours, or none since the log's key changed.

      - alert: CounterfoilOpenAlerts
        # Its own severity would be overwritten by the label below.
        expr: sum without (severity) (counterfoil_alerts_open{severity=~"high|critical"}) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: The log has high or critical alerts that the operator has not acknowledged.
