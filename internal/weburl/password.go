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
	// lateAt finds an @ behind the place where a parser ends the host: the credentials before that host,
	// the host with its port, what lies between that and the @, and what follows the @.
	lateAt = regexp.MustCompile(`^[^/]*//([^/?#]*@)?([^/?#@]*)([/?][^@]*)@(.*)`)
	// passwordEnd is a first segment, a query without a path, or the rest of a date.
	passwordEnd = regexp.MustCompile(`^[/?][^/?]+$|^/\d+/\d+$`)
	// origin is a host with a port or a path, which tells it from the domain of a mail address, and from a version.
	origin = regexp.MustCompile(`(?i)^([^/?]*@)?([^/?@]+:\d+([/?]|$)|(localhost|[^/?@]+\.[a-z][^/?@.]*|(\d+\.){3}\d+|\[[^/?@]+\])/)`)
)

// CheckPassword returns [ErrPassword] for a URL whose credentials a parser would refuse, or would
// take for the host and what follows it, as in https://ann:2026#Winter@shop.example.
func CheckPassword(text string) error {
	if _, err := url.Parse(text); (err != nil && strings.Contains(text, "@")) || cutsPassword(text) {
		return ErrPassword
	}
	return nil
}

// cutsPassword judges by looks, because both readings of such a URL are legal. In doubt it finds no password.
func cutsPassword(text string) bool {
	if _, fragment, _ := strings.Cut(text, "#"); strings.Contains(fragment, "@") {
		return true // A fragment is never sent, so an @ has no use there.
	}
	parts := lateAt.FindStringSubmatch(text)
	if parts == nil {
		return false
	}
	credentials, authority, between, after := parts[1], url.URL{Host: parts[2]}, parts[3], parts[4]
	host := strings.ToLower(authority.Hostname())
	if _, err := netip.ParseAddr(host); err == nil || host == "localhost" {
		return false
	}
	hasPort := strings.Contains(authority.Host, ":")
	port, err := strconv.ParseUint(authority.Port(), 10, 16)
	// A password begins at a colon: that of the supposed port, or one before an @ of its own.
	hasStart := hasPort || (strings.Contains(credentials, ":") && !strings.Contains(host, "."))
	switch {
	case host == "", hasPort && (err != nil || port == 0):
		return true
	case !hasStart || !passwordEnd.MatchString(between):
		return false
	}
	return origin.MatchString(after) || (between[0] == '?' && !strings.Contains(between, "="))
}
