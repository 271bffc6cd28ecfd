package query

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAProcessWithoutTheAPIAnswersProbesAlone(t *testing.T) {
	var connected atomic.Bool
	metrics := testConfig(t).Metrics
	c := listen(t, func(ctx context.Context, ln net.Listener) error {
		return ServeProbes(ctx, ln, metrics, func(context.Context) error {
			if !connected.Load() {
				return errors.New("NATS is not connected")
			}
			return nil
		})
	})
	c.get("/healthz?from=prober").is(http.StatusOK)
	c.get("/readyz").refused(http.StatusServiceUnavailable, "NATS is not connected")
	connected.Store(true)
	c.get("/readyz").is(http.StatusOK)
	require.Equal(t, "hookline_up 1\n", c.get("/metrics").is(http.StatusOK).body)
	c.do(http.MethodGet, "/metrics", "a body").is(http.StatusOK)
	c.get("/api/Audit").refused(http.StatusNotFound)
}
