package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/yamltext"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

// webhookForm is a webhook as text, so that a refused form comes back as it was typed.
// Masked secrets go back to the API masked, and it then keeps the stored ones.
type webhookForm struct {
	URL, Description, EventTypes, Email, Headers, Filter, RateLimit, MaxConcurrency string
	UID, Channels                                                                   string
	// Metadata is JSON, in which any key and value come back as they were.
	Metadata string
	// Signature and Preset are empty to keep what the webhook has, or for a new one to take the default.
	Signature, Preset string
	Overrides         string
	Ordered           bool
}

func formOf(hook *events.Webhook) webhookForm {
	f := webhookForm{
		URL: hook.URL, Description: hook.Description, EventTypes: strings.Join(hook.EventTypes, ", "), Filter: hook.Filter,
		MaxConcurrency: strconv.Itoa(hook.MaxConcurrency), Ordered: hook.Ordered, Channels: strings.Join(hook.Channels, ", "),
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
	return f
}

// Masked says whether the URL hides a password.
func (f webhookForm) Masked() bool { return strings.Contains(f.URL, events.Masked+"@") }

func (v *visit) postedForm() webhookForm {
	return webhookForm{
		URL: v.field("url"), Description: v.field("description"), EventTypes: v.field("eventTypes"), Email: v.field("email"),
		Headers: v.field("headers"), Filter: v.field("filter"), RateLimit: v.field("rateLimit"), MaxConcurrency: v.field("maxConcurrency"),
		UID: v.field("uid"), Channels: v.field("channels"), Metadata: v.field("metadata"),
		Signature: v.field("signature"), Preset: v.field("preset"), Ordered: v.field("ordered") != "",
		Overrides: strings.ReplaceAll(v.r.Form.Get("overrides"), "\r\n", "\n"), // YAML's first line needs its indent.
	}
}

func invalid(format string, args ...any) error {
	return refusal(http.StatusBadRequest, format, args...)
}

// input turns the text into types, and leaves checking them to the API. hook is nil for a new webhook.
func (f *webhookForm) input(hook *events.Webhook) (client.WebhookInput, error) {
	in, err := f.terms(hook)
	if err != nil {
		return in, err
	}
	if f.URL == "" { // A PATCH would take it for one that was left out.
		return in, invalid("url: is required")
	}
	in.URL, in.Description, in.Email, in.Filter = f.URL, &f.Description, &f.Email, &f.Filter
	var metadata events.Metadata
	if err := metadata.UnmarshalJSON([]byte(cmp.Or(f.Metadata, "{}"))); err != nil {
		return in, invalid("metadata: %v", err)
	}
	in.UID, in.Metadata = &f.UID, metadata.Map()
	in.Headers, err = parseHeaders(f.Headers)
	return in, err
}

// terms is the part of input that a contract is written from.
func (f *webhookForm) terms(hook *events.Webhook) (in client.WebhookInput, err error) {
	rate, err := strconv.ParseFloat(cmp.Or(f.RateLimit, "0"), 64)
	if _, jsonErr := json.Marshal(rate); err != nil || jsonErr != nil {
		return in, invalid("rateLimit: %.40q is not a number; write it like 2.5", f.RateLimit)
	}
	slots, err := strconv.Atoi(cmp.Or(f.MaxConcurrency, "0"))
	if err != nil {
		return in, invalid("maxConcurrency: %.40q is not a whole number", f.MaxConcurrency)
	}
	in.RateLimit, in.MaxConcurrency, in.Ordered = &rate, &slots, &f.Ordered
	in.EventTypes = append([]string{}, strings.FieldsFunc(f.EventTypes, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })...)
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
	if in.Policy, err = f.policy(hook); err != nil {
		return in, invalid("%v", err)
	}
	return in, nil
}

// policy applies the overrides to the chosen preset, or else to the webhook's present policy.
func (f *webhookForm) policy(hook *events.Webhook) (spec policy.Spec, err error) {
	if spec, err = parseOverrides(f.Overrides); err != nil {
		return spec, err
	}
	var base policy.Policy
	switch {
	case f.Preset != "":
		if base, err = policy.Preset(f.Preset); err != nil {
			return spec, err
		}
	case hook != nil && !spec.IsZero():
		base = hook.Policy
	default:
		return spec, nil
	}
	resolved, err := spec.Resolve(base)
	if err != nil {
		return spec, err
	}
	return specOf(resolved)
}

// maxOverrides is small because YAML's check for repeated keys takes the square of their number.
const maxOverrides = 16 << 10

func parseOverrides(text string) (spec policy.Spec, err error) {
	if len(text) > maxOverrides {
		return spec, fmt.Errorf("policy: the changes have %d bytes; the limit is %d", len(text), maxOverrides)
	}
	root, err := yamltext.Parse([]byte(text))
	switch {
	case err != nil:
		return spec, fmt.Errorf("policy: %w", err)
	case root == nil:
		return spec, nil
	case hasAlias(root): // A few can stand for gigabytes.
		return spec, errors.New("policy: YAML aliases are not taken here; write each value out")
	}
	err = root.Decode(&spec)
	return spec, err
}

func hasAlias(node *yaml.Node) bool {
	return node.Kind == yaml.AliasNode || slices.ContainsFunc(node.Content, hasAlias)
}

func specOf(p policy.Policy) (spec policy.Spec, err error) {
	text, err := json.Marshal(p)
	if err == nil {
		err = json.Unmarshal(text, &spec)
	}
	return spec, err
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
