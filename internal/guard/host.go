package guard

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

var numbers = regexp.MustCompile(`^(0x[0-9a-f]*|[0-9]+)(\.(0x[0-9a-f]*|[0-9]+))*$`)

// Literal returns the addresses that another program may take a URL's host for without asking DNS,
// or nil for an ordinary name. Go knows one spelling of an IPv4 address; a proxy may know 127.1,
// 2130706433 and 0x7f.1 too. Numbers that make no address give an invalid one, which [Guard.Check] refuses.
func Literal(host string) []netip.Addr {
	host = strings.TrimRight(strings.ToLower(host), ".")
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}
	}
	if strings.HasSuffix("."+host, ".localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}
	}
	if !numbers.MatchString(host) {
		return nil
	}
	// After a leading zero C reads octal, and some others read decimal.
	octal, decimal := parseIPv4(host, 8), parseIPv4(host, 10)
	switch {
	case !octal.IsValid():
		return []netip.Addr{decimal}
	case !decimal.IsValid(), decimal == octal:
		return []netip.Addr{octal}
	default:
		return []netip.Addr{octal, decimal}
	}
}

// parseIPv4 reads up to four numbers. Each is one byte, but the last fills all that are left.
func parseIPv4(host string, baseAfterZero int) netip.Addr {
	parts := strings.Split(host, ".")
	if len(parts) > 4 {
		return netip.Addr{}
	}
	var bytes [4]byte
	for i, part := range parts {
		base, size := 10, 1
		if digits, hex := strings.CutPrefix(part, "0x"); hex {
			base, part = 16, "0"+digits
		} else if part[0] == '0' {
			base = baseAfterZero
		}
		if i == len(parts)-1 {
			size = len(bytes) - i
		}
		n, err := strconv.ParseUint(part, base, 8*size)
		if err != nil {
			return netip.Addr{}
		}
		for at := i + size - 1; at >= i; at, n = at-1, n>>8 {
			bytes[at] = byte(n & 0xff)
		}
	}
	return netip.AddrFrom4(bytes)
}
