package server

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// addGauges serves what alerts need to know of the process itself.
func (s *Server) addGauges(context.Context) error {
	auto := promauto.With(s.metrics.Registry)
	auto.NewGaugeFunc(prometheus.GaugeOpts{Name: "hookline_ready", Help: "1 while /readyz answers 200."}, func() float64 {
		if s.opened.Load() && s.ready(context.Background()) == nil {
			return 1
		}
		return 0
	})
	if s.settings.NATSURL == "" || s.settings.DatabaseURL == "" {
		auto.NewGaugeFunc(prometheus.GaugeOpts{Name: "hookline_disk_free_bytes", Help: "Room left on the data dir's disk."},
			func() float64 { return float64(roomIn(s.dir.Path).free) })
	}
	return nil
}
