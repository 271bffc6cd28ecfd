package ingest_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
)

func TestAnEventBecomesARequestForEachWebhookThatWantsIt(t *testing.T) {
	r := newRig(t)
	all, _, orders := r.webhook(), r.webhook("refund.*"), r.webhook("order.*", "order.created")
	const payload = ` {"z":1,"id":9007199254740993,"p":1.10,"s":"<b>&é😀\u0000"}` + "\r\n"
	const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	r.publish("DeFault.order.created", payload, events.HeaderEventID, "e1", "Traceparent", parent)
	r.webhook() // Too late for it.

	facts := r.drain()
	require.Len(t, facts, 2)
	stored, err := r.broker.Events.GetMsg(t.Context(), 1)
	require.NoError(t, err)
	for i, hook := range []*events.Webhook{&all.Webhook, &orders.Webhook} {
		want, id := hook.Request("e1", "order.created", payload), events.DeriveID(stored.Time, 1, hook.ID)
		want.TraceParent = parent
		require.Equal(t, events.Fact{
			ID: id, Time: events.Instant(stored.Time), Scheme: "default", Subject: id.String(), Data: &events.DeliveryRequested{Request: want},
		}, facts[i])
	}
}

func TestAnEventsIDIsItsHeaderOrItsMessageIDOrGenerated(t *testing.T) {
	r := newRig(t)
	r.webhook()
	r.publish("default.a", `1`, "Nats-Msg-Id", "default/1", "hookline-event-id", "own")
	r.publish("default.a", `2`, "Nats-Msg-Id", "default/2")
	r.publish("default.a", `"a duplicate"`, "Nats-Msg-Id", "default/2")
	r.publish("default.a", `3`, "traceparent", "junk")

	facts := r.drain()
	require.Len(t, facts, 3)
	require.Equal(t, "own", request(facts[0]).EventID)
	require.Equal(t, "default/2", request(facts[1]).EventID)
	require.NoError(t, uuid.Validate(request(facts[2]).EventID))
	require.Empty(t, request(facts[2]).TraceParent)
}

func TestABadMessageIsRejectedWithItsReasonAndBlocksNothing(t *testing.T) {
	r := newRig(t)
	r.webhook()
	cases := []struct{ subject, payload, id, scheme, reason string }{
		{"default.a", `{"a":`, "", "default", "the payload is not JSON"},
		{"default.a", ``, "", "default", "the payload is not JSON"},
		{"default.a", strings.Repeat("\xff\x00", 5000), "", "default", "it is not UTF-8"},
		{"default.a", strings.Repeat("1", maxPayload+1), "", "default", "the limit is 262144"},
		{"default.a", `1`, strings.Repeat("i", 5000), "default", "the limit is 255"},
		{"default", `1`, "", "default", "names no event type"},
		{"default.a$", `1`, "", "default", "is not an event type"},
		{"default." + strings.Repeat("a", 2000), `1`, "", "default", "the limit is 200"},
		{"default.hookline.webhook.disabled", `1`, "", "default", "is reserved"},
		{"order.created", `1`, "", events.ServerScope, `names no scheme that exists: "order"`},
		{"é.a", `1`, "", events.ServerScope, "is not a scheme id"},
	}
	for _, c := range cases {
		r.publish(c.subject, c.payload, events.HeaderEventID, c.id)
	}
	r.publish("default.a", `"good"`)

	facts := r.drain()
	require.Len(t, facts, len(cases)+1)
	slices.SortFunc(facts, func(a, b events.Fact) int { return a.Time.Compare(b.Time) }) // Each scheme has its own order.
	for i, c := range cases {
		rejected := facts[i].Data.(*events.EventRejected)
		require.Contains(t, rejected.Reason, c.reason)
		require.Equal(t, c.scheme, facts[i].Scheme)
		require.Equal(t, facts[i].ID.String(), facts[i].Subject)
		encoded, err := facts[i].MarshalJSON()
		require.NoError(t, err)
		require.Less(t, len(encoded), 8<<10)
	}
	require.Equal(t, `{"a":`, facts[0].Data.(*events.EventRejected).Excerpt)
	require.Equal(t, `"good"`, request(facts[len(cases)]).Payload)
}

func TestAnEventThatNobodyWantsIsKeptWithTheReason(t *testing.T) {
	r := newRig(t)
	r.webhook("refund.*")
	r.publish("default.order.created", `{ }`, events.HeaderEventID, "e1")

	facts := r.drain()
	require.Len(t, facts, 1)
	require.Equal(t, "e1", facts[0].Subject)
	require.Equal(t, &events.EventUnmatched{EventType: "order.created", Reason: "no webhook wants events of this type", Payload: `{ }`}, facts[0].Data)
}

// The NATS client takes such a message for one of the server's own, and never shows it.
func TestAnEmptyMessageWithAStatusHeaderIsRejectedAndBlocksNothing(t *testing.T) {
	r := newRig(t)
	r.webhook()
	statuses := []string{"shipped", "100", "400", "404", "408", "409", "503"}
	for _, status := range statuses {
		r.publish("default.a", ``, "Status", status, "Description", "Consumer Deleted")
		r.publish("default.a", `1`, "Status", status)
	}
	r.publish("default.a", ``, "Status", "100")

	facts := r.drain()
	require.Len(t, facts, 2*len(statuses)+1)
	for i, fact := range facts {
		require.IsType(t, []events.Data{&events.EventRejected{}, &events.DeliveryRequested{}}[i%2], fact.Data)
	}
}

func TestAnEventFromBeforeItsSchemeIsKeptFromThatTenant(t *testing.T) {
	r := newRig(t)
	r.publish("acme.a", `"for an earlier tenant"`)
	_, err := r.registry.CreateScheme(t.Context(), "", "acme", "")
	require.NoError(t, err)

	facts := r.drain()
	require.Len(t, facts, 1)
	require.Equal(t, events.ServerScope, facts[0].Scheme)
}

func TestAnEventsChannelsComeInItsHeader(t *testing.T) {
	r := newRig(t)
	registrytest.Webhook(t, r.registry, registry.Draft{URL: "https://shop.example", Channels: []string{"eu"}})
	r.publish("default.a", `1`, "hookline-channels", "us , eu,")
	r.publish("default.a", `2`, events.HeaderChannels, "us")
	r.publish("default.a", `3`, events.HeaderChannels, "eu,"+strings.Repeat("a", 129))

	facts := r.drain()
	require.Len(t, facts, 3)
	require.Equal(t, "1", request(facts[0]).Payload)
	require.Contains(t, facts[1].Data.(*events.EventUnmatched).Reason, "the event's channels: us")
	require.Regexp(t, "^the header Hookline-Channels: .* the limit is 128$", facts[2].Data.(*events.EventRejected).Reason)
}

func TestAnEventsFirstFactNamesTheFiltersThatItDidNotPass(t *testing.T) {
	r := newRig(t)
	filtered := func(filter string) uuid.UUID {
		return registrytest.Webhook(r, r.registry, registry.Draft{URL: "https://shop.example", Filter: filter}).ID
	}
	filtered("type == 'a'")
	filtered("type == 'a'")
	declines := filtered("false")
	for range events.MaxNotMatched {
		filtered("false")
	}
	fails := filtered("data.totl > 1")
	r.publish("default.a", `{}`, events.HeaderChannels, "eu")
	r.publish("default.b", `{}`)

	facts := r.drain()
	require.Len(t, facts, 3)
	first := facts[0].Data.(*events.DeliveryRequested).Matching
	require.Equal(t, []string{"eu"}, first.Channels)
	require.Len(t, first.NotMatched, events.MaxNotMatched)
	require.Equal(t, []events.NotMatched{
		{WebhookID: fails, Reason: "the filter could not be evaluated: no such key: totl"}, {WebhookID: declines, Reason: "the filter did not match"},
	}, first.NotMatched[:2])
	require.Equal(t, &events.Matching{Channels: []string{"eu"}}, facts[1].Data.(*events.DeliveryRequested).Matching)
	unmatched := facts[2].Data.(*events.EventUnmatched)
	require.Equal(t, first.NotMatched[0], unmatched.Matching.NotMatched[0])
	require.Contains(t, unmatched.Reason, fails.String()+" could not be evaluated")
}
