package chaos_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/broker"
)

func TestAConnectionLeavesANodeThatIsCutOff(t *testing.T) {
	t.Parallel()
	w := &world{t: t, nodes: startNodes(t, 128<<20)}
	var b *broker.Broker
	harness.Until(t, "the cluster to form", func() bool {
		b, _ = broker.Open(t.Context(), broker.Config{URL: w.natsURL("hookline", harness.ServicesPassword), Replicas: 3})
		return b != nil
	})
	defer b.Close()
	first := w.nodes[slices.IndexFunc(w.nodes, func(n *node) bool { return n.name == b.Conn.ConnectedServerName() })]
	defer first.routes.cut(t)()
	harness.Until(t, "a write to get through", func() bool {
		return b.SavePosition(t.Context(), "test", 1) == nil
	})
	require.NotEqual(t, first.name, b.Conn.ConnectedServerName())
}
