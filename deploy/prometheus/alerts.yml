# Alerts for stream-svm. Each has an entry in docs/monitoring.md and tests in alerts_test.yml.
# severity is page (wake someone), ticket (a person must decide) or warning (look in work hours).
groups:
  - name: stream-svm
    rules:
      # There is no `for`: the model has already waited for enough evidence.
      # Silence is a count equal to that of an hour ago. increase() would miss a teacher whose
      # series began after its last label. The last line holds the alert through an outage.
      - alert: SuspectTeacher
        expr: |
          (
            stream_svm_teacher_suspect == 1
            unless stream_svm_teacher_labels_total
              == last_over_time(stream_svm_teacher_labels_total[1d] offset 1h)
          )
          or max without (alertname, alertstate, severity) (ALERTS{alertname="SuspectTeacher"})
            and on (job, instance) up == 0
        labels:
          severity: ticket
        annotations:
          summary: "Teacher {{ $labels.teacher }} seems to be lying"
          evidence: "http://{{ $labels.instance }}/?teacher={{ $labels.teacher | urlquery }}"
          runbook: docs/monitoring.md#suspectteacher

      - alert: StreamSVMLabelsDistrusted
        expr: stream_svm_distrusted_labels_ratio > 0.25 and rate(stream_svm_labels_total[15m]) > 0
        for: 10m
        labels:
          severity: page
        annotations:
          summary: "{{ $value | humanizePercentage }} of recent labels are distrusted"
          runbook: docs/monitoring.md#streamsvmlabelsdistrusted

      # A target that fails, under the usual job name or any that has served these metrics;
      # or a job that has lost all its targets, as when service discovery drops a dead pod.
      - alert: StreamSVMDown
        expr: |
          up{job="stream-svm"} == 0
          or up == 0 and on (job, instance) last_over_time(stream_svm_labels_total[1d])
          or group by (job) (last_over_time(stream_svm_labels_total[1d])) unless group by (job) (up)
        for: 2m
        labels:
          severity: page
        annotations:
          summary: The service does not answer
          runbook: docs/monitoring.md#streamsvmdown

      # The loop is stuck; or records wait, none is learned and the lag never falls.
      - alert: StreamSVMStalled
        expr: |
          time() - stream_svm_heartbeat_timestamp_seconds > 120
          or stream_svm_consumer_lag_records > 0
            and changes(stream_svm_labels_total[10m]) == 0
            and resets(stream_svm_consumer_lag_records[10m]) == 0
        for: 5m
        labels:
          severity: page
        annotations:
          summary: The service answers but has stopped learning
          runbook: docs/monitoring.md#streamsvmstalled

      - alert: StreamSVMSourceUnreachable
        expr: stream_svm_source_connected == 0
        for: 5m
        labels:
          severity: page
        annotations:
          summary: The service cannot reach its source
          runbook: docs/monitoring.md#streamsvmsourceunreachable

      # On a fast feed, 10,000 records are a moment's work: it must also be a minute's worth.
      - alert: StreamSVMLagging
        expr: |
          stream_svm_consumer_lag_records > 10000
          and stream_svm_consumer_lag_records > 60 * rate(stream_svm_labels_total[5m])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanize }} records are waiting in Kafka"
          runbook: docs/monitoring.md#streamsvmlagging

      - alert: StreamSVMRejectingRecords
        expr: |
          rate(stream_svm_rejected_records_total[15m])
            > ignoring (reason) group_left 0.01 * rate(stream_svm_labels_total[15m])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Over 1% of records are rejected as {{ $labels.reason }}"
          runbook: docs/monitoring.md#streamsvmrejectingrecords

      - alert: StreamSVMUnconverged
        expr: |
          rate(stream_svm_unconverged_resolves_total[30m]) / rate(stream_svm_resolves_total[30m])
            > 0.5
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Most re-solves stop before they converge
          runbook: docs/monitoring.md#streamsvmunconverged

      # The second line covers a service that has never managed to save.
      - alert: StreamSVMCheckpointStale
        expr: |
          time() - stream_svm_checkpoint_timestamp_seconds > 300
          or increase(stream_svm_checkpoint_failures_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The state is not being saved
          runbook: docs/monitoring.md#streamsvmcheckpointstale

      # Without this, no alert about teachers would look the same as no liars.
      - alert: StreamSVMCannotJudge
        expr: stream_svm_can_judge == 0 and stream_svm_labels_total > 10000
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Teachers cannot be judged, so liars would go unnoticed
          runbook: docs/monitoring.md#streamsvmcannotjudge

      # The model has only ever seen one class; or a feed with both has lost one.
      - alert: StreamSVMOneClass
        expr: |
          (
            stream_svm_class_labels_total == 0 and ignoring (class) stream_svm_labels_total >= 100
            or increase(stream_svm_class_labels_total[1h]) == 0
              and ignoring (class) increase(stream_svm_labels_total[1h]) > 10000
          ) unless ignoring (class) count without (class) (increase(stream_svm_class_labels_total[1h]) > 0) > 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "No label says {{ $labels.class }}, so the model learns nothing"
          runbook: docs/monitoring.md#streamsvmoneclass

      # Half of the day's best lead over chance is gone. The best is a mean, so no fluke sets it.
      - alert: StreamSVMQualityCollapsed
        expr: |
          2 * stream_svm_recent_auc - 0.5
            < (max_over_time(avg_over_time(stream_svm_recent_auc[1h])[1d:10m]) > 0.6)
          and stream_svm_labels_total >= 1000
        for: 10m
        labels:
          severity: page
        annotations:
          summary: The model predicts recent labels far worse than it did
          runbook: docs/monitoring.md#streamsvmqualitycollapsed

      # A reversed model soon fits its new labels well, so no figure of quality would show it.
      - alert: StreamSVMReversed
        expr: increase(stream_svm_reversals_total[1h]) > 0
        labels:
          severity: page
        annotations:
          summary: The model has turned into its opposite
          runbook: docs/monitoring.md#streamsvmreversed
