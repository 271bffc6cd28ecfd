package registry_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/filter"
	"github.com/hookline/hookline/internal/registry"
)

func (r *rig) match(position uint64, eventType, payload string) (descriptions, whyNone string) {
	hooks, whyNone := r.Match("default", registry.Place{Position: position}, &filter.Event{Type: eventType, Payload: []byte(payload)})
	var all []string
	for _, hook := range hooks {
		all = append(all, hook.Description)
	}
	return strings.Join(all, " "), whyNone
}

func TestPatternsMatchWholePartsAtAnyDepth(t *testing.T) {
	r := newRig(t)
	for _, each := range [][]string{
		{"none"}, {"star", "*"}, {"below", "order.*"}, {"exact", "order"},
		{"twice", "order.line.*", "order.line.added"}, {"own", events.EventWebhookFailing},
	} {
		r.create(registry.Draft{URL: shop, Description: each[0], EventTypes: each[1:]})
	}
	for eventType, want := range map[string]string{
		"order":                     "none star exact",
		"order.created":             "none star below",
		"order.line.added":          "none star below twice",
		"orders.created":            "none star",
		"Order.created":             "none star",
		events.EventWebhookFailing:  "own",
		events.EventWebhookDisabled: "",
	} {
		got, _ := r.match(1, eventType, `{}`)
		require.Equal(t, want, got, eventType)
	}
	hooks, _ := r.Match("other", registry.Place{Position: 1}, &filter.Event{Type: "order"})
	require.Empty(t, hooks)
}

func TestAStarBeforeTheEndStandsForOnePart(t *testing.T) {
	r := newRig(t)
	for _, pattern := range []string{"*.created", "order.*.completed", "*.*.failing", "hookline.*.failing", "*.line.*", "orders/create", "jira:issue.*"} {
		r.create(registry.Draft{URL: shop, Description: pattern, EventTypes: []string{pattern}})
	}
	// Those that share its first parts outlive it.
	gone := r.create(registry.Draft{URL: shop, Description: "gone", EventTypes: []string{"*.created", "order.*.paid", "*.line.added"}})
	require.NoError(t, r.DeleteWebhook(t.Context(), admin, "default", gone.ID))
	for eventType, want := range map[string]string{
		"created": "", "order.created": "*.created", "a/b:c.created": "*.created", "order.item.created": "", "order.created.late": "",
		"order.completed": "", "order.7.completed": "order.*.completed", "order.7.8.completed": "", "order.7.paid": "",
		"order.line": "", "order.line.completed": "order.*.completed *.line.*", "order.line.tax.added": "*.line.*",
		"shop.webhook.failing": "*.*.failing", events.EventWebhookFailing: "hookline.*.failing",
		"orders/create": "orders/create", "orders.create": "", "jira:issue.moved": "jira:issue.*",
	} {
		got, _ := r.match(1, eventType, `{}`)
		require.Equal(t, want, got, eventType)
	}
}

func TestMatchingFollowsChangesAndSaysWhyNothingMatched(t *testing.T) {
	r := newRig(t)
	hook := r.create(registry.Draft{URL: shop, Description: "it", EventTypes: []string{"old"}})
	r.update(hook.ID, func(d *registry.Draft) {
		d.EventTypes, d.Filter, d.Status = []string{"new"}, "data.total > 100", events.Disabled
	})

	got, _ := r.match(1, "new", `{"total":101}`)
	require.Equal(t, "it", got)
	for _, c := range []struct{ eventType, payload, why string }{
		{"old", `{"total":101}`, "no webhook wants events of this type"},
		{"new", `{"total":100}`, hook.ID.String() + " did not match"},
		{"new", `{}`, "could not be evaluated: no such key: total"},
	} {
		got, why := r.match(1, c.eventType, c.payload)
		require.Empty(t, got)
		require.Contains(t, why, c.why)
	}
}

func TestAWebhookGetsEveryLaterEventAndNoneFromBefore(t *testing.T) {
	first, second := newCopies(t)
	publish := func() uint64 {
		acks, err := second.broker.Events.Write(t.Context(), &nats.Msg{Subject: events.PublishSubject("default", "a")})
		require.NoError(t, err)
		return acks[0].Sequence
	}
	before := publish()
	hook := first.create(draft())
	after := publish()
	first.update(hook.ID, func(d *registry.Draft) { d.Description = "it" })

	require.NoError(t, second.Sync(t.Context()))
	for position, want := range map[uint64]string{before: "", after: "it"} {
		got, _ := second.match(position, "a", `{}`)
		require.Equal(t, want, got)
	}
}

func TestAWebhookGetsALaterEventWhosePositionWasUsedBefore(t *testing.T) {
	r := newRig(t)
	hook := r.create(draft())
	hooks, _ := r.Match("default", registry.Place{Stored: hook.CreatedDate.Add(time.Minute)}, &filter.Event{Type: "a"})
	require.Len(t, hooks, 1)
}

func TestAWebhookWithChannelsGetsOnlyEventsThatShareOne(t *testing.T) {
	r := newRig(t)
	r.create(registry.Draft{URL: shop, Description: "open", EventTypes: []string{"order.*"}})
	r.create(registry.Draft{URL: shop, Description: "eu", Channels: []string{"eu"}, EventTypes: []string{"*.created", "order.created"}})
	r.create(registry.Draft{URL: shop, Description: "both", Channels: []string{"eu", "us"}, EventTypes: []string{"order.*", "refund.created"}})
	moved := r.create(registry.Draft{URL: shop, Description: "moved", Channels: []string{"us"}})
	r.update(moved.ID, func(d *registry.Draft) { d.Channels = []string{"asia"} })
	match := func(eventType string, channels ...string) string {
		m := r.Matching("default", registry.Place{Position: 1}, &filter.Event{Type: eventType}, channels)
		var all []string
		for _, hook := range m.Candidates {
			all = append(all, hook.Description)
		}
		return cmp.Or(strings.Join(all, " "), m.WhyNone())
	}
	require.Equal(t, "open", match("order.created"))
	require.Equal(t, "open", match("order.created", "EU"))
	require.Equal(t, "open both", match("order.created", "us"))
	require.Equal(t, "open eu both", match("order.created", "us", "eu"))
	require.Equal(t, "moved", match("note", "eu", "us", "asia"))
	require.Contains(t, match("refund.created"), "the event has no channels")
	require.Contains(t, match("refund.created", "mars", "moon"), "one of the event's channels: mars,moon")

	r.update(moved.ID, func(d *registry.Draft) { d.Channels = nil })
	require.Equal(t, "moved", match("note"))
	require.NoError(t, r.DeleteWebhook(t.Context(), admin, "default", moved.ID))
	require.Equal(t, "no webhook wants events of this type", match("note", "asia"))
}
