package console

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

// labels are what the forms call the API's fields.
var labels = map[string]string{
	"url": "URL", "description": "Description", "eventTypes": "Event types", "channels": "Channels", "email": "E-mail",
	"preset": "Policy", "policy": "Changes to the policy", "overrides": "Changes to the policy", "headers": "Headers", "filter": "Filter",
	"uid": "Your own id", "metadata": "Metadata", "signature": "Signature", "rateLimit": "Requests a second",
	"maxConcurrency": "Requests at once", "ordered": "Deliver one at a time",
	"transform": "Transformation", "oauth2": "OAuth2", "tokenUrl": "Token URL", "clientId": "Client id", "clientSecret": "Client secret",
	"scopes": "Scopes", "audience": "Audience", "tls": "TLS", "certificate": "Client certificate", "key": "Private key", "ca": "Trusted authorities",
	"grace": "Grace period", "secret": "New secret", "since": "From", "until": "Until", "type": "Event type", "data": "Example",
	"name": "Name", "schema": "Schema", "examples": "Examples", "deprecated": "Deprecated", "archived": "Archived", "retention": "Retention",
	"filters": "Filter by any field", "search": "Search", "month": "Month",
}

// label returns the form's name for a field, or "".
func (v *visit) label(field string) string {
	for _, l := range limitsOf(events.Scheme{}) {
		if l.Name == field && v.Section() == "limits" {
			return l.Title
		}
	}
	return labels[field]
}

// namedField is how the API begins a message: a field, perhaps with an index, a key or a path inside it.
var namedField = regexp.MustCompile(`^(?:(?:limits|oauth2|tls)\.)?([a-zA-Z]\w*)(?:\[(\d+)\]|\[(".*?")\]|\.([\w.\[\]]+))?: `)

// relabel makes a message begin with its field's label.
func (v *visit) relabel(message string) string {
	parts := namedField.FindStringSubmatch(message)
	if parts == nil || v.label(parts[1]) == "" {
		return message
	}
	place, rest := v.label(parts[1]), message[len(parts[0]):]
	if index, err := strconv.Atoi(parts[2]); err == nil {
		place += fmt.Sprintf(", number %d", index+1)
	} else if inside := cmp.Or(parts[3], parts[4]); inside != "" { // The visitor has typed these.
		place += ", at " + inside
	}
	if parts[1] == "until" {
		rest = strings.Replace(rest, "before since", "before "+labels["since"], 1)
	}
	return place + ": " + rest
}

// operatorsWords are the parts of the API's messages and the record's reasons that only an operator understands, and what customers read instead.
var operatorsWords = []struct {
	words   *regexp.Regexp
	instead string
}{
	{regexp.MustCompile(`the scheme "[^"]*"|th(e|is) scheme\b`), "this account"},
	{regexp.MustCompile(` \(limits\.\w+\)|; to allow it, start Hookline .*|; publish to hookline\..*|, which EventTypeCheck requires.*|; GET /api/EventType .*`), ""},
	{regexp.MustCompile(`ask its operator`), "ask"},
	{regexp.MustCompile(`until its operator makes it active again`), "for now"},
	{regexp.MustCompile(`Hookline sets this header itself`), "every request has this header already"},
	{regexp.MustCompile(`^the address guard refused`), "nothing is sent to"},
}

// Plain is a message or a reason of Hookline's own, as this visitor should read it.
func (v *visit) Plain(text string) string {
	if v.Portal == nil {
		return text
	}
	for _, rule := range operatorsWords {
		text = rule.words.ReplaceAllLiteralString(text, rule.instead)
	}
	return text
}

// message is a problem in the words of the pages.
func (v *visit) message(p *client.Problem) string {
	switch {
	case v.Portal == nil:
	case p.Status >= http.StatusInternalServerError:
		return "This is not available just now. Try again in a moment."
	case p.Status == http.StatusNotFound:
		return "This does not exist, or no longer does."
	case p.Status == http.StatusForbidden && strings.Contains(p.Detail, "token"):
		return "Your access does not allow this."
	}
	return v.Plain(v.relabel(p.Detail))
}
