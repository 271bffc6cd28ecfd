package guard_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/guard"
)

// An address that is exempted in any spelling passes.
func FuzzExemption(f *testing.F) {
	for _, seed := range []string{"10.0.0.1", " ::ffff:10.0.0.1", "64:ff9b::a00:1", "fe80::1%eth0", "10.0.0.0/8"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g, err := guard.New([]string{text})
		if addr, notOne := netip.ParseAddr(strings.TrimSpace(text)); notOne == nil {
			require.NoError(t, err)
			require.NoError(t, g.Check(addr))
		}
	})
}
