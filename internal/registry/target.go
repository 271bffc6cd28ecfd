package registry

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/weburl"
)

// credentials finds those of a URL, as they were written.
var credentials = regexp.MustCompile(`^[^/]*//([^/?#]*)@`)

// checkTarget refuses a URL that a user gives. It is stricter than [parseTarget], which a stored one must pass.
func checkTarget(text string) error {
	if err := weburl.CheckPassword(text); err != nil {
		return invalid("url: %v", err)
	}
	_, err := parseTarget(text)
	return err
}

// parseTarget reads a webhook's URL, which [weburl.Escape] then makes fit to send.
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

// maskURL hides a URL's password, or a user name that stands alone, which is then the credential.
func maskURL(text string) string {
	at := credentials.FindStringSubmatchIndex(text)
	if at == nil || at[2] == at[3] {
		return text
	}
	start, end := at[2], at[3]
	if user, password, _ := strings.Cut(text[start:end], ":"); password != "" {
		start += len(user) + 1
	}
	return text[:start] + events.Masked + text[end:]
}
