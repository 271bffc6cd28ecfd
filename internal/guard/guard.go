// Package guard decides which addresses a delivery may connect to. Without it,
// whoever can create a webhook could make Hookline call its own network.
package guard

import (
	"fmt"
	"net/netip"
	"strings"
)

type network struct {
	prefix netip.Prefix
	kind   string
}

func named(kind string, prefixes ...string) []network {
	networks := make([]network, len(prefixes))
	for i, prefix := range prefixes {
		networks[i] = network{netip.MustParsePrefix(prefix), kind}
	}
	return networks
}

// special follows IANA's special-purpose address registries. The first match names the kind.
var special = [][]network{
	named("loopback", "127.0.0.0/8", "::1/128"),
	named("private", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7", "fec0::/10"),
	named("link-local", "169.254.0.0/16", "fe80::/10"),
	named("multicast", "224.0.0.0/4", "ff00::/8"),
	named("documentation", "192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20"),
	// 168.63.129.16 looks public, but is the host agent of every Azure machine.
	named("reserved", "0.0.0.0/8", "192.0.0.0/24", "192.88.99.0/24", "198.18.0.0/15", "240.0.0.0/4", "168.63.129.16/32",
		"2001::/23", "2002::/16"),
	// All of IPv6 outside 2000::/3, the only part that is routed on the internet.
	named("reserved", "::/3", "4000::/2", "8000::/1"),
}

// nat64 addresses stand for the IPv4 address in their last four bytes.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

func unwrapNAT64(addr netip.Addr) netip.Addr {
	if !nat64.Contains(addr) {
		return addr
	}
	bytes := addr.As16()
	return netip.AddrFrom4([4]byte(bytes[12:]))
}

// BlockedError refuses an address.
type BlockedError struct {
	Addr netip.Addr
	Kind string
}

func (e *BlockedError) Error() string {
	if !e.Addr.IsValid() {
		return "the address guard refused a malformed address"
	}
	return fmt.Sprintf("the address guard refused %s, a %s address; to allow it, start Hookline with --allow-networks %s",
		e.Addr, e.Kind, netip.PrefixFrom(e.Addr, e.Addr.BitLen()))
}

// Guard refuses special addresses. The zero Guard exempts none.
type Guard struct{ allowed []netip.Prefix }

// New exempts networks, given as CIDRs or single addresses. Empty entries are ignored.
func New(networks []string) (Guard, error) {
	var g Guard
	for _, text := range networks {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		prefix, err := netip.ParsePrefix(text)
		if addr, addrErr := netip.ParseAddr(text); addrErr == nil {
			prefix, err = addr.WithZone("").Prefix(addr.BitLen())
		}
		if err != nil {
			return Guard{}, fmt.Errorf("%q is not a network; write it like 10.0.0.0/8", text)
		}
		// Check sees an IPv4 address in IPv6 form as IPv4, so an exemption must too.
		if v4 := unwrapNAT64(prefix.Addr().Unmap()); v4.Is4() && prefix.Bits() >= 96 {
			prefix = netip.PrefixFrom(v4, prefix.Bits()-96)
		}
		g.allowed = append(g.allowed, prefix)
	}
	return g, nil
}

// Check returns a [*BlockedError] unless addr is public or exempt.
func (g Guard) Check(addr netip.Addr) error {
	addr = addr.WithZone("").Unmap() // No prefix contains an address that has a zone.
	if !addr.IsValid() {
		return &BlockedError{Addr: addr, Kind: "malformed"}
	}
	addr = unwrapNAT64(addr)
	for _, prefix := range g.allowed {
		if prefix.Contains(addr) {
			return nil
		}
	}
	for _, group := range special {
		for _, n := range group {
			if n.prefix.Contains(addr) {
				return &BlockedError{Addr: addr, Kind: n.kind}
			}
		}
	}
	return nil
}
