package registry

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/weburl"
)

// credentials finds those of a URL, as they were written.
var credentials = regexp.MustCompile(`^[^/]*//([^/?#]*)@`)

// checkPassword refuses a URL that a user gives. A stored one need only pass [parseTarget].
func checkPassword(field, text string) error {
	if err := weburl.CheckPassword(text); err != nil {
		return invalid("%s: %v", field, err)
	}
	return nil
}

// cleanURL does not judge storedURL again: a webhook that an earlier release took can still be edited.
func (d *Draft) cleanURL(storedURL string) error {
	if d.URL = strings.TrimSpace(d.URL); strings.EqualFold(strings.TrimRight(d.URL, ":/")+":", events.PollURL) {
		d.URL = events.PollURL
	}
	if d.URL != storedURL {
		if err := checkPassword("url", d.URL); err != nil {
			return err
		}
	}
	_, err := parseTarget(d.URL)
	return err
}

// parseTarget reads a webhook's URL, which [weburl.Escape] then makes fit to send.
// Its errors do not quote it: it may hold a password or a token.
func parseTarget(text string) (*url.URL, error) {
	if text == events.PollURL {
		return &url.URL{Scheme: string(events.KindPoll)}, nil
	} else if events.KindOf(text) == events.KindPoll {
		return nil, invalid("url: nothing may follow %s", events.PollURL)
	}
	target, err := parseURL("url", text, "https://", "http://", "nats://", "tls://", "amqp://", "amqps://", events.PollURL)
	if err != nil {
		return nil, err
	}
	if password, _ := target.User.Password(); password == events.Masked || target.User.Username() == events.Masked {
		return nil, invalid("url: its credentials are the mask that answers show; give the real ones")
	}
	if isBroker(target) {
		_, err = parseBroker(target)
	}
	return target, err
}

// parseURL reads one that names a host, and has one of the beginnings.
func parseURL(field, text string, beginnings ...string) (*url.URL, error) {
	if text == "" {
		return nil, invalid("%s: is required", field)
	}
	if err := checkText(field, text, MaxURLLength); err != nil {
		return nil, err
	}
	if strings.ContainsFunc(text, isInvisible) {
		return nil, invalid("%s: holds a space, or a control or invisible character; write a space as %%20", field)
	}
	target, err := url.Parse(text)
	switch {
	case err != nil:
		return nil, invalid("%s: is not a URL; write it like https://example.com/hooks, with a number as its port and two hex digits after each %%", field)
	case !slices.Contains(beginnings, target.Scheme+"://"):
		return nil, invalid("%s: must start with %s", field, strings.Join(beginnings, " or "))
	case target.Hostname() == "":
		return nil, invalid("%s: names no host", field)
	}
	if port, err := strconv.ParseUint(target.Port(), 10, 16); target.Port() != "" && (err != nil || port == 0) {
		return nil, invalid("%s: the port is not between 1 and 65535", field)
	}
	return target, nil
}

func isInvisible(r rune) bool { return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf) }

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
