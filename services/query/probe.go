package query

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/gofiber/fiber/v2/middleware/adaptor"
	"github.com/rs/zerolog"
)

// readyTimeout lets /readyz give its reason before a prober gives up.
const readyTimeout = 2 * time.Second

// ServeProbes answers /healthz, /readyz and /metrics alone, for a process that
// runs no query service. It stops as [Service.Serve] does.
func ServeProbes(ctx context.Context, ln net.Listener, metrics http.Handler, ready func(context.Context) error) error {
	s := newServer(zerolog.Nop())
	s.mount(probeRoutes(metrics, ready), nil)
	return s.serve(ctx, ln)
}

type health struct {
	Status string `json:"status" enum:"ok"`
}

func probeRoutes(metrics http.Handler, ready func(context.Context) error) []route {
	serveMetrics := func(*fiber.Ctx) error { return refuse(http.StatusNotFound, "this process keeps no metrics") }
	if metrics != nil {
		serveMetrics = adaptor.HTTPHandler(metrics)
	}
	return []route{{
		method: http.MethodGet, path: "/healthz", access: public,
		id: "getHealth", summary: "Check that the process is running",
		handler: gives(func(*call) (health, error) { return health{"ok"}, nil }),
	}, {
		method: http.MethodGet, path: "/readyz", access: public,
		id: "getReadiness", summary: "Check that the process can do its work",
		also: map[int]string{http.StatusServiceUnavailable: "It cannot, for the reason in detail."},
		handler: gives(func(c *call) (health, error) {
			return health{"ok"}, checkReady(c.ctx, ready)
		}),
	}, {
		method: http.MethodGet, path: "/metrics", access: public,
		id: "getMetrics", summary: "Read the Prometheus metrics",
		handler: writes(func(c *call) error { return serveMetrics(c.http) }, fiber.MIMETextPlain),
	}}
}

// checkReady takes a nil ready for one that never fails.
func checkReady(ctx context.Context, ready func(context.Context) error) error {
	if ready == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	if err := ready(ctx); err != nil {
		return refuse(http.StatusServiceUnavailable, "%v", err)
	}
	return nil
}
