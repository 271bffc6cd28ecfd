package chaos_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
)

// links are proxies that fail and mend together.
type links []*toxiproxy.Proxy

func newLink(t *testing.T, upstream string) *toxiproxy.Proxy {
	t.Helper()
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(server, upstream, "127.0.0.1:0", upstream)
	require.NoError(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	return proxy
}

// cut drops all data and closes nothing, so each end has to notice the silence.
func (l links) cut(t *testing.T) (mend func()) { return l.poison(t, "timeout", `{"timeout":0}`) }

func (l links) slow(t *testing.T, delay time.Duration) (mend func()) {
	return l.poison(t, "latency", fmt.Sprintf(`{"latency":%d}`, delay.Milliseconds()))
}

func (l links) poison(t *testing.T, kind, attributes string) (mend func()) {
	t.Helper()
	for _, proxy := range l {
		for _, direction := range []string{"upstream", "downstream"} {
			_, err := proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type":%q,"stream":%q,"attributes":%s}`, kind, direction, attributes)))
			require.NoError(t, err)
		}
	}
	return func() {
		for _, proxy := range l {
			proxy.Toxics.ResetToxics(t.Context())
		}
	}
}
