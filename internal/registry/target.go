package registry

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/hookline/hookline/events"
)

var (
	// urlParts splits off the credentials and the path, as they were written.
	urlParts = regexp.MustCompile(`^([^/]*//)(?:([^/?#]*)@)?[^/?#]*([^?#]*)`)
	// notInPath matches what a request line cannot hold as it is.
	notInPath = regexp.MustCompile(`[^A-Za-z0-9\-._~!$&'()*+,;=:@/%\[\]]`)
	notASCII  = regexp.MustCompile(`[^[:ascii:]]`)
)

// parseTarget reads a webhook's URL, which [escapeTarget] then makes fit to send.
// Its errors do not quote it: it may hold a password or a token.
func parseTarget(text string) (*url.URL, error) {
	if text == "" {
		return nil, invalid("url: is required")
	}
	if err := checkText("url", text, MaxURLLength); err != nil {
		return nil, err
	}
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf) }) {
		return nil, invalid("url: holds a space, or a control or invisible character; write a space as %%20")
	}
	target, err := url.Parse(text)
	switch {
	case err != nil:
		return nil, invalid("url: is not a URL; write it like https://example.com/hooks, with a number as its port and two hex digits after each %%")
	case target.Scheme != "http" && target.Scheme != "https":
		return nil, invalid("url: must start with https:// or http://")
	case target.Hostname() == "":
		return nil, invalid("url: names no host")
	}
	if port, err := strconv.ParseUint(target.Port(), 10, 16); target.Port() != "" && (err != nil || port == 0) {
		return nil, invalid("url: the port is not between 1 and 65535")
	}
	if password, _ := target.User.Password(); password == events.Masked || target.User.Username() == events.Masked {
		return nil, invalid("url: its credentials are the mask that answers show; give the real ones")
	}
	return target, nil
}

// escapeTarget takes what [parseTarget] made of text.
func escapeTarget(target *url.URL, text string) {
	// Given one unescaped character, net/url would encode the whole path anew and turn %2F into /.
	target.RawPath = notInPath.ReplaceAllStringFunc(urlParts.FindStringSubmatch(text)[3], url.QueryEscape)
	// net/url would send these raw, which HTTP forbids and strict servers answer with 400.
	target.RawQuery = notASCII.ReplaceAllStringFunc(target.RawQuery, url.QueryEscape)
}

// maskURL hides a URL's password, or a user name that stands alone, which is then the credential.
func maskURL(text string) string {
	at := urlParts.FindStringSubmatchIndex(text)
	if at == nil || at[4] == at[5] {
		return text
	}
	start, end := at[4], at[5]
	if user, password, _ := strings.Cut(text[start:end], ":"); password != "" {
		start += len(user) + 1
	}
	return text[:start] + events.Masked + text[end:]
}
