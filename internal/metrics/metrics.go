// Package metrics holds the process's Prometheus metrics. No label names a
// scheme, a webhook or an event type, so they show no tenant's data and their number is fixed.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hookline/hookline/policy"
)

// Metrics are what the services count.
type Metrics struct {
	Registry *prometheus.Registry

	Accepted        prometheus.Counter
	Undeliverable   *prometheus.CounterVec
	Attempts        *prometheus.CounterVec
	AttemptDuration prometheus.Histogram
	AttemptDelay    *prometheus.HistogramVec
	InFlight        prometheus.Gauge
	Finished        *prometheus.CounterVec
	RoleActive      *prometheus.GaugeVec
	PartitionsOwned prometheus.Gauge

	failures *prometheus.CounterVec
	progress progress
}

// New returns metrics at zero, beside the Go runtime's and the process's.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(registry)
	counters := func(name, help, label string, values ...string) *prometheus.CounterVec {
		vector := auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
		for _, value := range values {
			vector.WithLabelValues(value)
		}
		return vector
	}
	seconds := []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 1800}
	outcomes := []string{"success"}
	for _, reason := range policy.FailureReasons() {
		outcomes = append(outcomes, string(reason))
	}
	return &Metrics{
		Registry: registry,
		Accepted: auto.NewCounter(prometheus.CounterOpts{
			Name: "hookline_events_accepted_total", Help: "Events that ingest has taken, from NATS or REST."}),
		Undeliverable: counters("hookline_events_undeliverable_total", "Accepted events that went to no webhook.",
			"reason", "rejected", "unmatched"),
		Attempts: counters("hookline_attempts_total", "Attempts, by success or the reason for failure.",
			"outcome", outcomes...),
		AttemptDuration: auto.NewHistogram(prometheus.HistogramOpts{
			Name: "hookline_attempt_duration_seconds", Help: "How long attempts took.", Buckets: seconds}),
		AttemptDelay: auto.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hookline_attempt_delay_seconds", Buckets: seconds,
			Help: "How long after its event was accepted (first), it was due (retry) or it was asked for (manual) an attempt began."},
			[]string{"kind"}),
		InFlight: auto.NewGauge(prometheus.GaugeOpts{
			Name: "hookline_attempts_in_flight", Help: "Requests that wait for a receiver's answer."}),
		Finished: counters("hookline_deliveries_finished_total", "Logs that ended, by status.",
			"status", "delivered", "failed", "exhausted", "skipped", "cancelled"),
		RoleActive: auto.NewGaugeVec(prometheus.GaugeOpts{
			Name: "hookline_role_active", Help: "1 while this copy does a role's work, and 0 while it stands by."}, []string{"role"}),
		PartitionsOwned: auto.NewGauge(prometheus.GaugeOpts{
			Name: "hookline_partitions_owned", Help: "Partitions of the webhooks that this copy dispatches."}),
		failures: counters("hookline_service_failures_total", "Steps of a service's own work that failed and are tried again. Receivers' failures are not among them.",
			"service"),
	}
}

// Handler serves the metrics. One that cannot be read, such as a backlog while NATS is down, is left out.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}
