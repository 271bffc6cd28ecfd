package registry_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/catalog"
	"github.com/hookline/hookline/internal/filter"
	"github.com/hookline/hookline/internal/registry"
)

func (r *rig) eventType(name, schema string) events.EventType {
	r.t.Helper()
	t, err := r.CreateEventType(r.t.Context(), admin, name, catalog.Draft{Schema: json.RawMessage(schema)})
	require.NoError(r.t, err)
	return t
}

func TestTheCatalogueIsRecordedAndSharedByCopies(t *testing.T) {
	first, second := newCopies(t)
	const name, example = "orders/create.jira:v1", `{"z":1.10,"a":"<&>"}`
	created := first.eventType(" "+name+" ", `{"type": "object"}`)
	_, err := second.CreateEventType(t.Context(), admin, name, catalog.Draft{})
	require.ErrorIs(t, err, registry.ErrExists)
	var updated events.EventType
	for range 2 {
		updated, err = first.UpdateEventType(t.Context(), admin, name, func(d *catalog.Draft) { d.Examples = []json.RawMessage{[]byte(example)} })
		require.NoError(t, err)
	}
	require.Equal(t, created.CreatedDate, updated.CreatedDate)
	require.NoError(t, first.SetEventTypeCheck(t.Context(), admin, " Names "))

	require.NoError(t, second.Sync(t.Context()))
	for _, other := range []*rig{second, open(t, first.broker)} {
		require.Equal(t, []events.EventType{updated}, other.EventTypes())
		require.Equal(t, example, string(other.EventTypes()[0].Examples[0]))
		require.Equal(t, events.CheckNames, other.EventTypeCheck())
	}

	require.ErrorIs(t, first.DeleteEventType(t.Context(), admin, strings.ToUpper(name)), registry.ErrNotFound)
	require.NoError(t, first.DeleteEventType(t.Context(), admin, name))
	require.Empty(t, first.EventTypes())
	facts := first.news()
	require.Equal(t, "event_type.created event_type.updated setting.changed event_type.deleted", types(facts))
	require.Equal(t, &events.EventTypeUpdated{EventType: updated, Changed: []string{"examples"}}, facts[1].Data)
	require.Equal(t, []string{events.ServerScope, name, admin}, []string{facts[3].Scheme, facts[3].Subject, facts[3].Actor})
}

func TestTheCatalogueHasALimitOnItsSize(t *testing.T) {
	r := newRig(t)
	large := catalog.Draft{Schema: fmt.Appendf(nil, `{"title":%q}`, strings.Repeat("a", catalog.MaxSchemaBytes-12))}
	for i := range registry.MaxCatalogueBytes / catalog.MaxSchemaBytes {
		r.eventType(fmt.Sprint("t", i), string(large.Schema))
	}
	_, err := r.CreateEventType(t.Context(), admin, "more", large)
	require.ErrorContains(t, err, "limit of 32 MiB")
	require.NoError(t, r.DeleteEventType(t.Context(), admin, "t0"))
	r.eventType("more", string(large.Schema))
}

func TestOnlyNewPatternsMustMatchAType(t *testing.T) {
	r := newRig(t)
	r.eventType("order.eu.completed", "")
	old := r.create(draft("gone.*"))
	require.NoError(t, r.SetEventTypeCheck(t.Context(), admin, "names"))

	r.create(draft())
	r.create(draft("*", "order.*", "order.*.completed", "order.eu.completed", "hookline.*", "hookline.webhook.failing"))
	for _, pattern := range []string{"order", "*.completed", "Order.*", "*.test", "hookline.webhook.failng"} {
		_, err := r.CreateWebhook(t.Context(), admin, "default", uuid.Nil, draft("order.*", pattern))
		require.ErrorContains(t, err, fmt.Sprintf("eventTypes: %q matches no event type", pattern))
	}
	r.update(old.ID, func(d *registry.Draft) { d.Status, d.EventTypes = events.Paused, []string{"gone.*", "order.*"} })
	_, err := r.tryUpdate(old.ID, func(d *registry.Draft) { d.EventTypes = []string{"other"} })
	require.ErrorContains(t, err, "matches no event type")
}

func TestTheCatalogueMatchesPatternsAsFanOutDoes(t *testing.T) {
	r := newRig(t)
	join := func(parts ...string) (all []string) {
		for _, a := range parts {
			all = append(all, a)
			for _, b := range parts {
				all = append(all, a+"."+b, a+"."+b+".a", a+"."+b+"."+parts[0])
			}
		}
		return all
	}
	var hooks []*registry.Webhook
	for _, pattern := range join("*", "a", "hookline") {
		hooks = append(hooks, r.create(draft(pattern)))
	}
	for _, eventType := range join("b", "a", "hookline") {
		var want, got []uuid.UUID
		matched, _ := r.Match("default", registry.Place{Position: 1, Stored: time.Now()}, &filter.Event{Type: eventType})
		for _, hook := range matched {
			want = append(want, hook.ID)
		}
		for _, hook := range hooks {
			if events.MatchEventType(hook.EventTypes[0], eventType) {
				got = append(got, hook.ID)
			}
		}
		require.ElementsMatch(t, want, got, eventType)
	}
}

func TestASchemesChecksWaitOnlyForEachOther(t *testing.T) {
	r := newRig(t)
	r.eventType("a", `{"type": "object"}`)
	require.NoError(t, r.SetEventTypeCheck(t.Context(), admin, "schemas"))
	r.HoldChecks("busy")

	waiting, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, r.CheckEvent(waiting, "busy", "a", []byte(`{}`)), registry.ErrChecksBusy)
	require.NoError(t, r.CheckEvent(t.Context(), "quiet", "a", []byte(`{}`)))
}
