package guard_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/guard"
)

// forms returns the ways to write one address.
func forms(text string) []netip.Addr {
	addr := netip.MustParseAddr(text)
	if addr.Is6() {
		return []netip.Addr{addr, addr.WithZone("eth0")}
	}
	mapped := netip.MustParseAddr("::ffff:" + text)
	return []netip.Addr{addr, mapped, mapped.WithZone("eth0"), netip.MustParseAddr("64:ff9b::" + text)}
}

func TestSpecialAddressesAreRefusedInEveryForm(t *testing.T) {
	for kind, addresses := range map[string]string{
		"loopback":      "127.0.0.1 127.255.255.255 ::1",
		"private":       "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.1 100.127.255.255 fc00::1 fdff::1 fec0::1",
		"link-local":    "169.254.0.1 169.254.255.255 fe80::1",
		"multicast":     "224.0.0.1 239.255.255.255 ff02::1",
		"documentation": "192.0.2.1 198.51.100.1 203.0.113.1 2001:db8::1 3fff::1",
		"reserved":      "0.0.0.0 0.1.2.3 192.0.0.1 198.19.0.1 255.255.255.255 :: ::10.0.0.1 64:ff9b:1::1 2001::1 2002:a00:1:: 100::1 5f00::1",
	} {
		for text := range strings.FieldsSeq(addresses) {
			for _, addr := range forms(text) {
				var blocked *guard.BlockedError
				require.ErrorAs(t, guard.Guard{}.Check(addr), &blocked, "%s", addr)
				require.Equal(t, kind, blocked.Kind, "%s", addr)
			}
		}
	}
	require.Error(t, guard.Guard{}.Check(netip.Addr{}))
}

func TestTheNeighboursOfSpecialRangesPass(t *testing.T) {
	for text := range strings.FieldsSeq(`1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0
		169.253.255.255 172.15.255.255 172.32.0.0 192.169.0.0 198.20.0.0 223.255.255.255 2001:200::1 2003::1 2a00::1`) {
		for _, addr := range forms(text) {
			require.NoError(t, guard.Guard{}.Check(addr))
		}
	}
}

func TestAnExemptionCoversItsNetworkAlone(t *testing.T) {
	for _, c := range []struct{ network, inside, outside string }{
		{" 10.1.0.0/16 ", "10.1.255.1", "10.2.0.1"},
		{"10.1.2.3/16", "10.1.0.1", "10.2.0.1"},
		{"127.0.0.1", "127.0.0.1", "127.0.0.2"},
		{"127.0.0.0/8", "127.9.9.9", "::1"},
		{"::ffff:10.1.0.0/112", "10.1.0.1", "10.2.0.1"},
		{"64:ff9b::10.1.0.0/112", "10.1.0.1", "10.2.0.1"},
		{"FE80::1%eth0", "fe80::1", "fe80::2"},
		{"::/0", "fd00::1", "10.0.0.1"},
	} {
		g, err := guard.New([]string{"", c.network})
		require.NoError(t, err)
		for _, addr := range forms(c.inside) {
			require.NoError(t, g.Check(addr), c.network)
		}
		for _, addr := range forms(c.outside) {
			require.Error(t, g.Check(addr), "%s exempts %s", c.network, addr)
		}
	}
}

func TestARefusalSaysHowToAllowTheAddress(t *testing.T) {
	require.EqualError(t, guard.Guard{}.Check(netip.MustParseAddr("::ffff:10.0.0.7")),
		"the address guard refused 10.0.0.7, a private address; to allow it, start Hookline with --allow-networks 10.0.0.7/32")
}

func TestWhatIsNotANetworkIsRefused(t *testing.T) {
	for _, text := range []string{"localhost", "10.0.0.0/33", "10.0.0", "10.0.0.0/", "010.0.0.1"} {
		_, err := guard.New([]string{text})
		require.EqualError(t, err, `"`+text+`" is not a network; write it like 10.0.0.0/8`)
	}
}
