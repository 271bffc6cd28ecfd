package svix

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/signature"
)

const (
	endpointsPath = "/app/{app}/endpoint"
	endpointPath  = endpointsPath + "/{endpoint}"
	secretPrefix  = "whsec_"
)

func (s *surface) endpointOperations() {
	serve(s, operation{method: http.MethodGet, path: endpointsPath, need: app.Read}, s.listEndpoints)
	serve(s, operation{method: http.MethodPost, path: endpointsPath, need: app.Manage, status: http.StatusCreated}, s.createEndpoint)
	serve(s, operation{method: http.MethodGet, path: endpointPath, need: app.Read}, s.getEndpoint)
	serve(s, operation{method: http.MethodPut, path: endpointPath, need: app.Manage}, s.putEndpoint)
	serve(s, operation{method: http.MethodPatch, path: endpointPath, need: app.Manage}, s.patchEndpoint)
	serve(s, operation{method: http.MethodDelete, path: endpointPath, need: app.Manage, status: http.StatusNoContent}, s.deleteEndpoint)
}

type endpointIn struct {
	URL         optional[string]            `json:"url"`
	UID         optional[string]            `json:"uid"`
	Description optional[string]            `json:"description"`
	Disabled    optional[bool]              `json:"disabled"`
	FilterTypes optional[[]string]          `json:"filterTypes"`
	EventTypes  optional[[]string]          `json:"eventTypes"`
	Channels    optional[[]string]          `json:"channels"`
	Metadata    optional[map[string]string] `json:"metadata"`
	Secret      string                      `json:"secret"`
	Headers     *map[string]string          `json:"headers"`
	Rate
}

// fields takes the status that the webhook has now, since one that is paused is not disabled and stays paused.
func (in *endpointIn) fields(m mode, now events.WebhookStatus) (fields app.WebhookFields, err error) {
	fields = app.WebhookFields{
		URL: in.URL.field(m), UID: in.UID.field(m), Description: in.Description.field(m), Channels: in.Channels.field(m),
		Metadata: metadataField(&in.Metadata, m), RateLimit: in.field(m), Headers: in.Headers,
	}
	if disabled := in.Disabled.field(m); disabled != nil && *disabled {
		fields.Status = new(events.Disabled)
	} else if disabled != nil && now == events.Disabled {
		fields.Status = new(events.Active)
	}
	if fields.EventTypes, err = in.types(m); err != nil {
		return fields, err
	}
	fields.Secret, err = cleanSecret("secret", in.Secret)
	return fields, err
}

// types reads the list that SDKs before 2.0 call filterTypes.
func (in *endpointIn) types(m mode) (*[]string, error) {
	name, types := "eventTypes", &in.EventTypes
	switch older := in.FilterTypes.value; {
	case in.FilterTypes.given && types.value == nil:
		name, types = "filterTypes", &in.FilterTypes
	case older != nil && !slices.Equal(slices.Sorted(slices.Values(older)), slices.Sorted(slices.Values(types.value))):
		return nil, invalid("filterTypes: differs from eventTypes, which is its newer name; send one of them")
	}
	if types.value != nil && len(types.value) == 0 {
		return nil, invalid("%s: is empty; name at least one event type, or send null for all", name)
	}
	for i, pattern := range types.value {
		if err := events.CheckEventTypePattern(strings.TrimSpace(pattern)); err != nil {
			return nil, invalid("%s[%d]: %v", name, i, err)
		}
	}
	return types.field(m), nil
}

// cleanSecret returns a key in the form in which every library decodes it, or "" for none.
func cleanSecret(field, secret string) (string, error) {
	if secret = strings.TrimSpace(secret); secret == "" {
		return "", nil
	}
	if strings.HasPrefix(secret, "whsk_") {
		return "", invalid(`%s: an Ed25519 key needs a webhook with "signature": "ed25519", which /api/Webhook makes`, field)
	}
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(secret, secretPrefix), "="))
	if err != nil || len(key) == 0 {
		return "", invalid("%s: must be base64, which may follow %s", field, secretPrefix)
	}
	return secretPrefix + base64.StdEncoding.EncodeToString(key), nil
}

// EndpointOut is exported so that it can be embedded.
type EndpointOut struct {
	ID           string            `json:"id"`
	UID          *string           `json:"uid"`
	URL          string            `json:"url"`
	Description  string            `json:"description"`
	Disabled     bool              `json:"disabled"`
	FilterTypes  *[]string         `json:"filterTypes"`
	EventTypes   *[]string         `json:"eventTypes"`
	Channels     *[]string         `json:"channels"`
	Metadata     map[string]string `json:"metadata"`
	RateLimit    *int              `json:"rateLimit"`
	ThrottleRate *int              `json:"throttleRate"`
	// Version means nothing any more, but older SDKs require it.
	Version   int       `json:"version"`
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
}

func endpointID(hook *events.Webhook) string { return cmp.Or(hook.ImportedID, hook.ID.String()) }

func nullIfEmpty(names []string) *[]string {
	if len(names) == 0 {
		return nil
	}
	return &names
}

func showEndpoint(hook *events.Webhook) EndpointOut {
	types, rate := nullIfEmpty(hook.EventTypes), rateOut(hook.RateLimit)
	return EndpointOut{
		ID: endpointID(hook), UID: hook.UID, URL: hook.URL, Description: hook.Description, Disabled: hook.Status == events.Disabled,
		FilterTypes: types, EventTypes: types, Channels: nullIfEmpty(hook.Channels), Metadata: hook.Metadata.Map(),
		RateLimit: rate, ThrottleRate: rate, Version: 1, CreatedAt: hook.CreatedDate, UpdatedAt: hook.UpdatedDate,
	}
}

// endpoint returns the path's webhook.
func (s *surface) endpoint(c *call) (events.Webhook, error) {
	return s.App.FindWebhook(c.caller, c.scheme, c.op.need, c.name("endpoint"))
}

func (s *surface) listEndpoints(c *call, in *Ordering) (out list[EndpointOut], _ error) {
	p, err := newPage[*events.Webhook](in.Paging, in.descending(true))
	if err != nil {
		return out, err
	}
	hooks, err := s.App.Webhooks(c.caller, c.scheme)
	if err != nil {
		return out, err
	}
	for _, hook := range hooks {
		p.offer(placeAt(hook.CreatedDate, hook.ID.String()), hook, 0)
	}
	return render(p, always(showEndpoint))
}

func (s *surface) getEndpoint(c *call, _ *none) (EndpointOut, error) {
	hook, err := s.endpoint(c)
	return showEndpoint(&hook), err
}

func (s *surface) createEndpoint(c *call, _ *none) (out EndpointOut, _ error) {
	var in endpointIn
	if err := c.decode(&in); err != nil {
		return out, err
	}
	return s.addEndpoint(c, &in)
}

func (s *surface) addEndpoint(c *call, in *endpointIn) (out EndpointOut, _ error) {
	fields, err := in.fields(reset, events.Active)
	if err != nil {
		return out, err
	}
	fields.Signature, fields.UsualPreset = &signature.Svix, "svix"
	hook, err := s.App.CreateWebhook(c.Context(), c.caller, c.scheme, fields)
	return showEndpoint(&hook.Webhook), err
}

func (s *surface) putEndpoint(c *call, _ *none) (out EndpointOut, _ error) {
	var in endpointIn
	if err := c.decode(&in); err != nil {
		return out, err
	}
	hook, err := s.endpoint(c)
	if in.UID.value = uidFor(in.UID, c.name("endpoint"), err == nil, hook.UID); isNotFound(err) {
		c.status = http.StatusCreated
		return s.addEndpoint(c, &in)
	} else if err != nil {
		return out, err
	}
	return s.updateEndpoint(c, &hook, &in, reset)
}

func (s *surface) patchEndpoint(c *call, _ *none) (out EndpointOut, _ error) {
	var in endpointIn
	hook, err := s.endpointWith(c, &in)
	if err != nil {
		return out, err
	}
	return s.updateEndpoint(c, &hook, &in, keep)
}

// endpointWith returns the path's webhook, and reads the body into a pointer.
func (s *surface) endpointWith(c *call, body any) (events.Webhook, error) {
	hook, err := s.endpoint(c)
	if err == nil {
		err = c.decode(body)
	}
	return hook, err
}

func (s *surface) updateEndpoint(c *call, hook *events.Webhook, in *endpointIn, m mode) (out EndpointOut, _ error) {
	fields, err := in.fields(m, hook.Status)
	if err != nil {
		return out, err
	}
	updated, err := s.App.UpdateWebhook(c.Context(), c.caller, c.scheme, hook.ID, fields)
	return showEndpoint(&updated), err
}

func (s *surface) deleteEndpoint(c *call, _ *none) (none, error) {
	hook, err := s.endpoint(c)
	if err != nil {
		return none{}, err
	}
	return none{}, s.App.DeleteWebhook(c.Context(), c.caller, c.scheme, hook.ID)
}
