package console

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/signature"
)

// webhookForm is a webhook as text, so that a refused form comes back as it was typed.
// Masked secrets go back to the API masked, and it then keeps the stored ones.
type webhookForm struct {
	URL, Description, EventTypes, Email, Headers, Filter, RateLimit, MaxConcurrency string
	UID, Channels                                                                   string
	// Metadata is JSON, in which any key and value come back as they were.
	Metadata string
	// Signature and Preset are empty for a new webhook to take the default, and for another to keep what the form does not show.
	Signature, Preset string
	Overrides         string
	Ordered           bool
	Transform         string
	Sample            sample
	OAuth2            oauth2Form
	TLS               tlsForm
}

func (v *visit) formOf(hook *events.Webhook) (f webhookForm, err error) {
	f = webhookForm{
		URL: hook.URL, Description: hook.Description, EventTypes: strings.Join(hook.EventTypes, ", "), Filter: hook.Filter,
		MaxConcurrency: strconv.Itoa(hook.MaxConcurrency), Ordered: hook.Ordered, Channels: strings.Join(hook.Channels, ", "),
		Transform: hook.Transform, OAuth2: oauth2FormOf(hook.OAuth2), TLS: tlsFormOf(hook.TLS),
	}
	if hook.UID != nil {
		f.UID = *hook.UID
	}
	if hook.Metadata != (events.Metadata{}) {
		f.Metadata = hook.Metadata.String()
	}
	if hook.Email != nil {
		f.Email = *hook.Email
	}
	if hook.RateLimit > 0 {
		f.RateLimit = strconv.FormatFloat(hook.RateLimit, 'f', -1, 64)
	}
	for _, name := range slices.Sorted(maps.Keys(hook.Headers)) {
		f.Headers += name + ": " + hook.Headers[name] + "\n"
	}
	if slices.Contains(signatures, hook.Signature) {
		f.Signature = hook.Signature.String()
	}
	if v.ShowsPolicy() {
		f.Preset = v.presetValue(hook.Policy.Preset)
		f.Overrides, err = overridesOf(hook.Policy)
	}
	return f, err
}

// Masked says whether the URL hides a password.
func (f webhookForm) Masked() bool { return strings.Contains(f.URL, events.Masked+"@") }

// texts holds the fields by the names that the form gives them.
func (f *webhookForm) texts() map[string]*string {
	return map[string]*string{
		"url": &f.URL, "description": &f.Description, "eventTypes": &f.EventTypes, "email": &f.Email, "headers": &f.Headers, "filter": &f.Filter,
		"rateLimit": &f.RateLimit, "maxConcurrency": &f.MaxConcurrency, "uid": &f.UID, "channels": &f.Channels, "metadata": &f.Metadata,
		"signature": &f.Signature, "preset": &f.Preset, "overrides": &f.Overrides, "transform": &f.Transform,
		"tokenUrl": &f.OAuth2.TokenURL, "clientId": &f.OAuth2.ClientID, "clientSecret": &f.OAuth2.ClientSecret, "scopes": &f.OAuth2.Scopes, "audience": &f.OAuth2.Audience,
		"certificate": &f.TLS.Certificate, "key": &f.TLS.Key, "ca": &f.TLS.CA,
	}
}

// values is what the form posts if nothing is typed into it.
func (f *webhookForm) values() url.Values {
	values := url.Values{"ordered": {checked(f.Ordered)}}
	for name, text := range f.texts() {
		values.Set(name, *text)
	}
	return values
}

func formFrom(values url.Values) webhookForm {
	f := webhookForm{Ordered: values.Get("ordered") != "", Sample: sample{tidy(values.Get("sampleType")), tidy(values.Get("sampleData"))}}
	for name, text := range f.texts() {
		*text = tidy(values.Get(name))
	}
	f.Overrides = lineEnds.Replace(values.Get("overrides")) // YAML's first line needs its indent.
	return f
}

func (v *visit) postedForm() webhookForm {
	f := formFrom(v.r.Form)
	if !v.ShowsPolicy() {
		f.Preset, f.Overrides = "", ""
	}
	return f
}

func invalid(format string, args ...any) error {
	return refusal(http.StatusBadRequest, format, args...)
}

// input turns the text into types, and leaves checking them to the API.
func (f *webhookForm) input() (client.WebhookInput, error) {
	in, err := f.terms()
	if err != nil {
		return in, err
	}
	if f.URL == "" { // A PATCH would take it for one that was left out.
		return in, invalid("url: is required")
	}
	in.Description, in.Email, in.Filter, in.OAuth2 = &f.Description, &f.Email, &f.Filter, f.OAuth2.input()
	var metadata events.Metadata
	if err := metadata.UnmarshalJSON([]byte(cmp.Or(f.Metadata, "{}"))); err != nil {
		return in, invalid("metadata: %v", err)
	}
	in.UID, in.Metadata = &f.UID, metadata.Map()
	in.Headers, err = parseHeaders(f.Headers)
	return in, err
}

// terms is the part of input that a contract is written from.
func (f *webhookForm) terms() (in client.WebhookInput, err error) {
	rate, err := strconv.ParseFloat(cmp.Or(f.RateLimit, "0"), 64)
	if _, jsonErr := json.Marshal(rate); err != nil || jsonErr != nil {
		return in, invalid("rateLimit: %.40q is not a number; write it like 2.5", f.RateLimit)
	}
	slots, err := strconv.Atoi(cmp.Or(f.MaxConcurrency, "0"))
	if err != nil {
		return in, invalid("maxConcurrency: %.40q is not a whole number", f.MaxConcurrency)
	}
	in.RateLimit, in.MaxConcurrency, in.Ordered = &rate, &slots, &f.Ordered
	in.URL, in.EventTypes, in.Transform, in.TLS = f.URL, f.patterns(), &f.Transform, f.TLS.input()
	if f.OAuth2.Filled() {
		in.OAuth2 = f.OAuth2.input()
	}
	if in.Channels, err = events.ParseChannels(f.Channels); err != nil {
		return in, invalid("channels: %v", err)
	}
	if f.Signature != "" {
		method, err := signature.Parse(f.Signature)
		if err != nil {
			return in, invalid("%v", err)
		}
		in.Signature = &method
	}
	if in.Policy, err = policySpec(f.Preset, f.Overrides); err != nil {
		return in, invalid("%v", err)
	}
	return in, nil
}

// patterns is never nil, which would leave the event types as they are.
func (f *webhookForm) patterns() []string {
	return append([]string{}, strings.FieldsFunc(f.EventTypes, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })...)
}

// parseHeaders does not quote a line at fault, which may be a secret.
func parseHeaders(text string) (map[string]string, error) {
	headers := map[string]string{}
	for i, line := range strings.Split(text, "\n") {
		name, value, found := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		switch _, twice := headers[name]; {
		case name == "" && !found:
		case !found:
			return nil, invalid("headers: line %d has no colon; write it like X-Api-Key: value", i+1)
		case twice:
			return nil, invalid("headers: line %d repeats an earlier line's name", i+1)
		default:
			headers[name] = strings.TrimSpace(value)
		}
	}
	return headers, nil
}
