package chaos_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/internal/broker"
)

func openBroker(t *testing.T) (w *world, b *broker.Broker) {
	t.Parallel()
	w = &world{t: t, nodes: startNodes(t, 128<<20)}
	harness.Until(t, "the cluster to form", func() bool {
		b, _ = broker.Open(t.Context(), broker.Config{URL: w.natsURL("hookline", harness.ServicesPassword), Replicas: 3})
		return b != nil
	})
	t.Cleanup(b.Close)
	return w, b
}

func TestAReplicaWithoutALeaderIsNotBelieved(t *testing.T) {
	w, b := openBroker(t)
	for _, n := range w.nodes {
		if n.name != b.Conn.ConnectedServerName() {
			n.Kill()
		}
	}
	harness.Until(t, "the last node to answer by itself", func() bool {
		info, err := b.Log.Stream.Info(t.Context())
		return err == nil && info.Cluster.Leader == ""
	})
	_, err := b.Log.State(t.Context())
	require.Error(t, err)
}

func TestAConnectionLeavesANodeThatIsCutOff(t *testing.T) {
	w, b := openBroker(t)
	first := w.nodes[slices.IndexFunc(w.nodes, func(n *node) bool { return n.name == b.Conn.ConnectedServerName() })]
	defer first.routes.cut(t)()
	harness.Until(t, "a write to get through", func() bool {
		return b.SavePosition(t.Context(), "test", 1) == nil
	})
	require.NotEqual(t, first.name, b.Conn.ConnectedServerName())
}
