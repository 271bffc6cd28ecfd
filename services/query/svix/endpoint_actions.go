package svix

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/catalog"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/policy"
)

const (
	// statsPeriod is how far back the counts go, unless since says otherwise.
	statsPeriod = 28 * 24 * time.Hour
	// pingType can be sent as an example without being in the catalogue.
	pingType = "svix.ping"
)

func (s *surface) endpointActions() {
	at := func(method, path string, need app.Right, status int) operation {
		return operation{method: method, path: endpointPath + path, need: need, status: status, patient: status == http.StatusAccepted}
	}
	serve(s, at(http.MethodGet, "/secret", app.Manage, http.StatusOK), s.getSecret)
	serve(s, at(http.MethodPost, "/secret/rotate", app.Manage, http.StatusNoContent), s.rotateSecret)
	serve(s, at(http.MethodGet, "/headers", app.Read, http.StatusOK), s.getHeaders)
	serve(s, at(http.MethodPut, "/headers", app.Manage, http.StatusNoContent), s.putHeaders)
	serve(s, at(http.MethodPatch, "/headers", app.Manage, http.StatusNoContent), s.patchHeaders)
	serve(s, at(http.MethodGet, "/stats", app.Read, http.StatusOK), s.getStats)
	serve(s, at(http.MethodPost, "/send-example", app.Manage, http.StatusOK), s.sendExample)
	serve(s, at(http.MethodPost, "/recover", app.Manage, http.StatusAccepted), s.recoverFailed)
	serve(s, at(http.MethodPost, "/replay-missing", app.Manage, http.StatusAccepted), s.replayMissing)
}

type secretOut struct {
	Key string `json:"key"`
}

func (s *surface) getSecret(c *call, _ *none) (secretOut, error) {
	hook, err := s.endpoint(c)
	if err != nil {
		return secretOut{}, err
	}
	secret, err := s.App.Secret(c.Context(), c.caller, c.scheme, hook.ID)
	return secretOut{cmp.Or(secret.PublicKey, secret.Secret)}, err
}

func seconds(n *uint32) *policy.Duration {
	if n == nil {
		return nil
	}
	return new(policy.Duration(time.Duration(*n) * time.Second))
}

func (s *surface) rotateSecret(c *call, _ *none) (none, error) {
	var in struct {
		Key   string  `json:"key"`
		Grace *uint32 `json:"gracePeriodSeconds"`
	}
	hook, err := s.endpointWith(c, &in)
	if err == nil {
		in.Key, err = cleanSecret("key", in.Key)
	}
	if err != nil {
		return none{}, err
	}
	return once(s, c, func(seed []byte) (none, error) {
		_, err := s.App.RotateSecret(c.Context(), c.caller, c.scheme, hook.ID, app.Rotation{Secret: in.Key, Seed: seed, Grace: seconds(in.Grace)})
		return none{}, err
	}, hook.ID.String())
}

type headersOut struct {
	Headers map[string]string `json:"headers"`
	// Sensitive names those whose values are not shown.
	Sensitive []string `json:"sensitive"`
}

func (s *surface) getHeaders(c *call, _ *none) (out headersOut, _ error) {
	hook, err := s.endpoint(c)
	if err != nil {
		return out, err
	}
	out.Headers, err = s.App.WebhookHeaders(c.Context(), c.caller, c.scheme, hook.ID)
	for _, name := range slices.Sorted(maps.Keys(out.Headers)) {
		if out.Headers[name] == events.Masked {
			out.Sensitive = append(out.Sensitive, name)
			delete(out.Headers, name)
		}
	}
	return out, err
}

func (s *surface) putHeaders(c *call, _ *none) (none, error) {
	var in struct {
		Headers *map[string]string `json:"headers"`
	}
	hook, err := s.endpointWith(c, &in)
	if err != nil {
		return none{}, err
	}
	if in.Headers == nil {
		return none{}, invalid("headers: is required; send {} to remove them all")
	}
	_, err = s.App.UpdateWebhook(c.Context(), c.caller, c.scheme, hook.ID, app.WebhookFields{Headers: in.Headers})
	return none{}, err
}

func (s *surface) patchHeaders(c *call, _ *none) (none, error) {
	var in struct {
		Headers       map[string]*string `json:"headers"`
		DeleteHeaders []string           `json:"deleteHeaders"`
	}
	hook, err := s.endpointWith(c, &in)
	if err != nil {
		return none{}, err
	}
	if in.Headers == nil && in.DeleteHeaders == nil {
		return none{}, invalid("headers: is required")
	}
	changes := map[string]*string{}
	for _, name := range in.DeleteHeaders {
		changes[name] = nil
	}
	maps.Copy(changes, in.Headers)
	_, err = s.App.UpdateWebhook(c.Context(), c.caller, c.scheme, hook.ID, app.WebhookFields{HeaderChanges: changes})
	return none{}, err
}

type period struct {
	Since instant `json:"since" query:"since"`
	Until instant `json:"until" query:"until"`
}

type statsOut struct {
	Success  int64 `json:"success"`
	Pending  int64 `json:"pending"`
	Sending  int64 `json:"sending"`
	Fail     int64 `json:"fail"`
	Canceled int64 `json:"canceled"`
}

func (s *surface) getStats(c *call, in *period) (out statsOut, _ error) {
	hook, err := s.endpoint(c)
	if err != nil {
		return out, err
	}
	until := events.Now()
	if in.Until.moment != nil {
		until = in.Until.moment.At
	}
	since := until.Add(-statsPeriod)
	if in.Since.moment != nil {
		since = in.Since.moment.At
	}
	if until.Before(since) {
		return out, invalid("query.since: is after until")
	}
	within := filter{}.with("webhookId==", hook.ID.String()).withTime("createdDate>=", since).withTime("createdDate<=", until)
	for status, count := range map[status]*int64{success: &out.Success, pending: &out.Pending, sending: &out.Sending, fail: &out.Fail, canceled: &out.Canceled} {
		q := views.LogQuery{Scheme: c.scheme, Filters: within.with("status==", status.ofLogs(true)...).String(), PageSize: 1, Count: true}
		found, err := s.App.Logs(c.Context(), c.caller, q)
		if err != nil {
			return out, err
		}
		*count = found.Total
	}
	return out, nil
}

func (s *surface) sendExample(c *call, _ *none) (out MessageOut, _ error) {
	var in struct {
		EventType    string `json:"eventType"`
		ExampleIndex uint16 `json:"exampleIndex"`
	}
	hook, err := s.endpointWith(c, &in)
	if err != nil {
		return out, err
	}
	test := app.TestEvent{Type: strings.TrimSpace(in.EventType)}
	if test.Payload, err = s.example(c, test.Type, int(in.ExampleIndex)); err != nil {
		return out, err
	}
	// The payload is added afterwards, so that it is not stored with the key.
	out, err = once(s, c, func([]byte) (MessageOut, error) {
		sent, err := s.App.TestWebhook(c.Context(), c.caller, c.scheme, hook.ID, test)
		return showMessage(&views.Event{ID: sent.EventID, Type: test.Type, CreatedDate: events.Now()}, false), err
	}, hook.ID.String())
	out.Payload = test.Payload
	return out, err
}

// example takes one from a type's schema, where Svix keeps them, or else from the type.
func (s *surface) example(c *call, name string, index int) (json.RawMessage, error) {
	switch name {
	case "":
		return nil, invalid("eventType: is required")
	case pingType:
		return json.RawMessage(`{"success":true}`), nil
	}
	t, err := s.App.EventType(c.caller, name)
	if err != nil {
		return nil, err
	}
	examples := catalog.ExamplesIn(t.Schema)
	if len(examples) == 0 {
		examples = t.Examples
	}
	switch {
	case len(examples) == 0:
		return nil, invalid("eventType: %q has no example; add one to its schema, under examples", name)
	case index >= len(examples):
		return nil, invalid("exampleIndex: %d is past the last example of %q, which is %d", index, name, len(examples)-1)
	}
	return examples[index], nil
}

// taskOut is always finished, since the answer comes once all the work is recorded.
type taskOut struct {
	ID        string    `json:"id"`
	Status    string    `json:"status"`
	Task      string    `json:"task"`
	UpdatedAt time.Time `json:"updatedAt"`
}

func finished(task string) taskOut {
	return taskOut{events.NewID().String(), "finished", task, events.Now()}
}

func (s *surface) recoverFailed(c *call, _ *none) (out taskOut, _ error) {
	var in period
	hook, err := s.endpointWith(c, &in)
	if err != nil {
		return out, err
	}
	return once(s, c, func([]byte) (taskOut, error) {
		_, err := s.App.RecoverLogs(c.Context(), c.caller, c.scheme, hook.ID, app.Recovery{Since: in.Since.moment, Until: in.Until.moment})
		return finished("endpoint.recover"), err
	}, hook.ID.String())
}

func (s *surface) replayMissing(c *call, _ *none) (out taskOut, _ error) {
	var in period
	hook, err := s.endpointWith(c, &in)
	if err != nil {
		return out, err
	}
	return once(s, c, func([]byte) (taskOut, error) {
		done, err := s.App.ReplayEvents(c.Context(), c.caller, c.scheme, hook.ID, app.Period{Since: in.Since.moment, Until: in.Until.moment})
		if err == nil && !done.Through.IsZero() {
			err = refuse(app.Busy, "the messages after %s are still queued; those before were replayed, and the same request does the rest", done.Through.Format(time.RFC3339))
		}
		return finished("endpoint.replay"), err
	}, hook.ID.String())
}
