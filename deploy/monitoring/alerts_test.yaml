# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a copy that stands by, a dead receiver, a short outage and an idle hour raise nothing
    interval: 1m
    input_series:
      - {series: 'up{job="hookline",instance="a"}', values: 1x60}
      - {series: 'up{job="hookline",instance="b"}', values: 0x60}
      - {series: 'hookline_role_active{role="ingest",instance="a"}', values: 1x60}
      - {series: 'hookline_role_active{role="ingest",instance="c"}', values: 0x60}
      - {series: 'hookline_backlog{stage="lanes"}', values: 0+5000x60}
      - {series: 'hookline_attempts_total{outcome="success"}', values: 7x60}
      - {series: 'hookline_disk_free_bytes', values: 1000000x60}
      - {series: 'hookline_service_failures_total{service="ingest"}', values: 0x56 40 90x2}
      - {series: 'hookline_service_stalled_seconds{service="ingest"}', values: 0x59 100}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 1h, exp_samples: []}
  - name: every alert can fire
    interval: 1m
    input_series:
      - {series: 'up{job="hookline"}', values: 0x60}
      - {series: 'hookline_ready', values: 0x60}
      - {series: 'hookline_role_active{role="ingest"}', values: 0x60}
      - {series: 'hookline_disk_free_bytes', values: 1000000-10000x60}
      - {series: 'hookline_backlog{stage="events"}', values: 0+500x60}
      - {series: 'hookline_service_failures_total{service="projector"}', values: 0+120x60}
      - {series: 'hookline_service_stalled_seconds{service="projector"}', values: 0+60x60}
      - {series: 'hookline_projector_lag', values: 20000x60}
      - {series: 'hookline_attempts_total{outcome="success"}', values: 0+1x60}
      - {series: 'hookline_attempts_total{outcome="dns"}', values: 0+9x60}
      - {series: 'hookline_events_undeliverable_total{reason="rejected"}', values: 0+1x60}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertstate="firing"})', eval_time: 1h, exp_samples: [{value: 10}]}
