package svix

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

// rotationGrace is how long an earlier run's secret signs too, as it does in Svix after a rotation.
const rotationGrace = 24 * time.Hour

type endpoint struct {
	owned
	URL         string `json:"url"`
	Description string `json:"description"`
	Disabled    bool   `json:"disabled"`
	// EventTypes is the newer name of FilterTypes.
	EventTypes  []string `json:"eventTypes"`
	FilterTypes []string `json:"filterTypes"`
	Channels    []string `json:"channels"`
}

// details are the parts of an endpoint that take a request each.
type details struct {
	headers     headers
	transformed bool
	secret      string
}

type headers struct {
	Values map[string]string `json:"headers"`
	// Sensitive names those whose values the source keeps to itself.
	Sensitive []string `json:"sensitive"`
}

type transformation struct {
	Enabled bool   `json:"enabled"`
	Code    string `json:"code"`
}

type secret struct {
	Key string `json:"key"`
}

// copyEndpoints takes no scheme for an application that a dry run has not made.
func (m *Import) copyEndpoints(ctx context.Context, app *application, scheme string) error {
	to, here := m.To.WithScheme(scheme), newKnown[*events.Webhook]()
	if scheme != "" {
		for hook, err := range to.Webhooks(ctx, client.Query{}) {
			if err != nil {
				return err
			}
			here.add(&hook, hook.ID.String(), hook.ImportedID, hook.UID)
		}
	}
	path := app.pathBelow("/app") + "/endpoint"
	endpoints, err := list[endpoint](ctx, m.From, path, url.Values{})
	if statusOf(err) == http.StatusNotFound {
		m.warn("application "+app.ID, "was deleted at the source during this run")
	} else if err != nil {
		return err
	}
	for _, e := range endpoints {
		thing, hook := "endpoint "+e.ID+" of "+app.ID, here.byImportedID[e.ID]
		d, err := m.readDetails(ctx, e.pathBelow(path))
		if err == nil && hook == nil {
			err = here.checkFree(&e.owned)
		}
		if err == nil {
			err = m.copyEndpoint(ctx, to, thing, &e, &d, hook)
		}
		if err := m.count(&m.report.Endpoints, thing, hook != nil, err); err != nil {
			return err
		}
	}
	return nil
}

// readDetails asks for the secret last, so that it alone has to tell of an endpoint that is gone.
func (m *Import) readDetails(ctx context.Context, path string) (d details, err error) {
	if d.headers, err = get[headers](ctx, m.From, path+"/headers", nil); err != nil && statusOf(err) != http.StatusNotFound {
		return d, err
	}
	// Svix's open server has no transformations, and nor has every plan of its service.
	lacking := []int{http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}
	t, err := get[transformation](ctx, m.From, path+"/transformation", nil)
	if err != nil && !slices.Contains(lacking, statusOf(err)) {
		return d, err
	}
	s, err := get[secret](ctx, m.From, path+"/secret", nil)
	switch d.transformed, d.secret = t.Enabled && t.Code != "", s.Key; {
	case statusOf(err) == http.StatusNotFound:
		return d, unfitError("it was deleted at the source during this run")
	case err != nil:
		return d, err
	case s.Key == "":
		return d, unfitError("the source gives it no secret")
	case strings.HasPrefix(s.Key, "whpk_"):
		return d, unfitError("it signs with an Ed25519 key, of which the source shows only the public half; add it with a new key, and give its receiver that")
	}
	return d, nil
}

// copyEndpoint takes the webhook that an earlier run made, or nil.
func (m *Import) copyEndpoint(ctx context.Context, to *client.Client, thing string, e *endpoint, d *details, hook *events.Webhook) (err error) {
	if len(e.EventTypes) == 0 {
		e.EventTypes = e.FilterTypes
	}
	// No list is nil, which would leave an earlier run's in place.
	in := client.WebhookInput{
		ImportedID: &e.ID, UID: &e.UID, URL: e.URL, Description: &e.Description, Metadata: e.metadata(),
		EventTypes: append([]string{}, e.EventTypes...), Channels: append([]string{}, e.Channels...),
		RateLimit: new(cmp.Or(e.ThrottleRate, e.RateLimit)), Status: statusFor(e.Disabled, d.transformed, hook),
	}
	var missing []string
	if in.Headers, missing = d.headers.over(hook); len(missing) > 0 {
		m.warn(thing, "lacks the headers %s, whose values the source does not show; set them before you switch", strings.Join(missing, ", "))
	}
	if d.transformed && in.Status != events.Active {
		m.warn(thing, "has a transformation, which is not copied; it is %s until you give it a transform and make it active", in.Status)
	}
	switch {
	case m.DryRun:
		return nil
	case hook != nil:
		return update(ctx, to, hook, in, d.secret)
	}
	if in.Policy, err = policy.LoadSpec("svix"); err != nil {
		return err
	}
	in.Signature, in.Secret = &signature.Svix, d.secret
	_, err = to.CreateWebhook(ctx, in)
	return err
}

func update(ctx context.Context, to *client.Client, hook *events.Webhook, in client.WebhookInput, secret string) error {
	if _, err := to.UpdateWebhook(ctx, hook.ID, in); err != nil {
		return err
	}
	stored, err := to.WebhookSecret(ctx, hook.ID)
	if err == nil && stored.Secret != secret {
		_, err = to.RotateSecret(ctx, hook.ID, secret, rotationGrace)
	}
	return err
}

// statusFor holds back an endpoint whose receiver expects a transformed body, until somebody has made it active here.
func statusFor(disabled, transformed bool, hook *events.Webhook) events.WebhookStatus {
	switch {
	case disabled:
		return events.Disabled
	case hook != nil && hook.Status != events.Disabled:
		return hook.Status
	case transformed:
		return events.Paused
	}
	return events.Active
}

// over returns a webhook's new headers, and the sensitive ones that it lacks. Those that somebody has set here stay.
func (h *headers) over(hook *events.Webhook) (values map[string]string, missing []string) {
	values = map[string]string{}
	maps.Copy(values, h.Values)
	var here []string
	if hook != nil {
		here = slices.Collect(maps.Keys(hook.Headers))
	}
	for _, name := range slices.Sorted(slices.Values(h.Sensitive)) {
		if i := slices.IndexFunc(here, func(own string) bool { return strings.EqualFold(own, name) }); i >= 0 {
			values[here[i]] = events.Masked
		} else {
			missing = append(missing, name)
		}
	}
	return values, missing
}
