// Package weburl mends what net/url makes of the URLs that people type.
package weburl

import (
	"errors"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// ErrPassword quotes nothing, since any part of the URL may be the password.
var ErrPassword = errors.New("seems to hold a password with a special character; percent-encode the password " +
	"(# as %23, ? as %3F, / as %2F, % as %25), or write an @ that ends no password as %40")

var (
	// lateAt finds an @ behind the place where a parser ends the host: the host with its port, what
	// lies between that and the @, and what follows the @.
	lateAt = regexp.MustCompile(`^[^/]*//(?:[^/?#]*@)?([^/?#@]*)([/?#][^@]*)@(.*)`)
	// ordinary leads to an @ in a query's value, or below a plain first segment.
	ordinary = regexp.MustCompile(`^/[a-z][a-z0-9_-]*[/?]|\?[^=]+=`)
	// address is a host that can be told from a word.
	address = regexp.MustCompile(`(^|@)(localhost|[^/?#@]*[.:][^/?#@]+)([/?#]|$)`)
)

// CheckPassword returns [ErrPassword] for a URL whose credentials a parser would refuse, or would
// take for the host and what follows it, as in https://ann:2026#Winter@shop.example.
func CheckPassword(text string) error {
	if _, err := url.Parse(text); (err != nil && strings.Contains(text, "@")) || cutsPassword(text) {
		return ErrPassword
	}
	return nil
}

// cutsPassword judges by looks, because both readings of such a URL are legal.
func cutsPassword(text string) bool {
	parts := lateAt.FindStringSubmatch(text)
	if parts == nil {
		return false
	}
	authority, between, after := url.URL{Host: parts[1]}, parts[2], parts[3]
	host := strings.ToLower(authority.Hostname())
	if _, err := netip.ParseAddr(host); err == nil || host == "localhost" {
		return false
	}
	hasPort := strings.Contains(authority.Host, ":")
	port, err := strconv.ParseUint(authority.Port(), 10, 16)
	switch {
	case hasPort && (err != nil || port == 0):
		return true
	case between[0] == '#', hasPort && strings.Contains(between, "#"):
		return true // A fragment is never sent, so an @ has no use there.
	case ordinary.MatchString(between):
		return false
	}
	return between[0] == '?' || (!strings.Contains(host, ".") && address.MatchString(after))
}
