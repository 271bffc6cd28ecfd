# Prometheus rules for one Hookline, scraped as the job "hookline".
groups:
  - name: hookline
    rules:
      - alert: HooklineDown
        expr: absent(up{job="hookline"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: No copy of Hookline answers.}
      - alert: HooklineNotReady
        expr: hookline_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot do its work. Its /readyz says why."}
      - alert: HooklineRoleEmpty
        expr: sum by (role) (hookline_role_active) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No copy does the work of {{ $labels.role }}."}
      - alert: HooklineServiceFailing
        expr: sum by (service) (increase(hookline_service_failures_total[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The service {{ $labels.service }} keeps failing. Its log says why."}
      - alert: HooklineServiceStalled
        expr: max by (service) (hookline_service_stalled_seconds) > 120
        labels: {severity: critical}
        annotations: {summary: "Work has waited for {{ $labels.service }} for two minutes, and no copy has moved on."}
      - alert: HooklineDiskFilling
        expr: predict_linear(hookline_disk_free_bytes[1h], 6 * 3600) < 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The disk of {{ $labels.instance }} will be full within six hours. Grow it, or shorten WebhookLogRetention."}
      # The work queue (lanes) is left out: it grows whenever a receiver is down.
      - alert: HooklineBacklogGrowing
        expr: >-
          max by (stage) (hookline_backlog{stage=~"events|first_attempts"}) > 1000
          and max by (stage) (deriv(hookline_backlog[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Work arrives faster than it is done, at the stage {{ $labels.stage }}."}
      - alert: HooklineViewsBehind
        expr: max(hookline_projector_lag) > 10000
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Logs in the API are out of date. Deliveries go on.}
      - alert: HooklineAttemptsFailing
        expr: sum(rate(hookline_attempts_total{outcome="success"}[10m])) / sum(rate(hookline_attempts_total[10m])) < 0.5
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Most attempts fail. Either a busy receiver is down, or DNS or the way out."}
      - alert: HooklineEventsRejected
        expr: sum(increase(hookline_events_undeliverable_total{reason="rejected"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: A NATS publisher sends events that cannot be delivered. The event.rejected facts say why.}
