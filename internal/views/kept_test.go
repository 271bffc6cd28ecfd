package views_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

// fanOut returns the facts of an event that some webhooks get, and adds their logs to it.
func fanOut(event *views.Event, webhooks int) (facts []events.Fact) {
	event.Status, event.LogIDs = views.EventMatched, []uuid.UUID{}
	matching := events.NewMatching(event.Channels, event.NotMatched)
	for n := range webhooks {
		fact := requested(event.SchemeID, event.Data)
		request := fact.Data.(*events.DeliveryRequested)
		fact.Time, request.EventID, request.EventType, request.Webhook.ID = event.CreatedDate, event.ID, event.Type, uuid.UUID{byte(n + 1)}
		request.Matching, matching = matching, events.NewMatching(event.Channels, nil)
		facts, event.LogIDs = append(facts, fact), append(event.LogIDs, fact.ID)
	}
	if webhooks == 0 {
		event.Status, event.Reason = views.EventUnmatched, "nobody"
		facts = append(facts, events.New(event.SchemeID, event.ID, &events.EventUnmatched{EventType: event.Type, Reason: event.Reason, Payload: event.Data, Matching: matching}))
		facts[0].Time = event.CreatedDate
	}
	return facts
}

func walkEvents(t *testing.T, store *views.Store, q views.EventQuery) (all []views.Event) {
	for {
		page, err := store.Events(t.Context(), q)
		require.NoError(t, err, "%+v", q)
		if all, q.Cursor = append(all, page.Events...), page.Next; page.Next == "" {
			return all
		}
	}
}

func listsEvents(t *testing.T, cfg views.Config) {
	store, random := viewstest.Open(t, cfg), rand.New(rand.NewPCG(1, 2))
	test, own := requested("a", "{}"), requested("a", "{}")
	test.Actor, requestOf(own).EventType = "admin", events.EventWebhookFailing
	facts := []events.Fact{test, own, events.New("a", "bad", &events.EventRejected{Reason: "not JSON"})}
	var published []views.Event
	for n := range 90 {
		// Seven share each microsecond, and an id comes again after 70.
		event := views.Event{
			ID: fmt.Sprint("e", n%70), SchemeID: []string{"a", "a", "b"}[random.IntN(3)], Type: []string{"order.paid", "refund"}[random.IntN(2)],
			Data: fmt.Sprintf(`{"n": %d}`, n), CreatedDate: viewstest.Epoch.Add(time.Duration(n/7) * time.Second),
		}
		if n%5 == 0 {
			event.Channels, event.NotMatched = []string{"eu", "é"}, []events.NotMatched{{WebhookID: uuid.UUID{9}, Reason: "no"}}
		}
		facts = append(facts, fanOut(&event, random.IntN(4))...)
		published = append(published, event)
	}
	viewstest.Apply(t, store, facts...)

	later := viewstest.Epoch.Add(5 * time.Second)
	for filters, passes := range map[string]func(views.Event) bool{
		"":                               func(views.Event) bool { return true },
		"status==unmatched":              func(e views.Event) bool { return e.Status == views.EventUnmatched },
		"status==matched,type_=order":    func(e views.Event) bool { return e.Status == views.EventMatched && e.Type == "order.paid" },
		"id==e1|e10|e11|e12":             func(e views.Event) bool { return slices.Contains([]string{"e1", "e10", "e11", "e12"}, e.ID) },
		"data@=: 4":                      func(e views.Event) bool { return strings.Contains(e.Data, ": 4") },
		"(status|type)==refund|matched":  func(e views.Event) bool { return e.Status == views.EventMatched || e.Type == "refund" },
		"schemeId==b":                    func(e views.Event) bool { return e.SchemeID == "b" },
		"createdDate>" + timeText(later): func(e views.Event) bool { return e.CreatedDate.After(later) },
	} {
		for _, scheme := range []string{"a", events.AllSchemes} {
			var want []views.Event
			for _, e := range published {
				if passes(e) && (scheme == events.AllSchemes || scheme == e.SchemeID) {
					want = append(want, e)
				}
			}
			q := views.EventQuery{Scheme: scheme, Filters: filters, PageSize: 11}
			require.Equal(t, want, walkEvents(t, store, views.EventQuery{Scheme: scheme, Filters: filters, PageSize: 11, Sorts: "createdDate"}), "%+v", q)
			slices.Reverse(want)
			require.Equal(t, want, walkEvents(t, store, q), "%+v", q)

			q.Page, q.PageSize, q.Count = 2, 3, true
			page, err := store.Events(t.Context(), q)
			require.NoError(t, err)
			require.EqualValues(t, len(want), page.Total, "%+v", q)
			require.ElementsMatch(t, want[min(3, len(want)):min(6, len(want))], page.Events, "%+v", q)
		}
	}

	first, err := store.Events(t.Context(), views.EventQuery{Scheme: "a", PageSize: 1})
	require.NoError(t, err)
	_, err = store.Events(t.Context(), views.EventQuery{Scheme: "b", Cursor: first.Next})
	require.ErrorIs(t, err, views.ErrCursor)
	_, err = store.Events(t.Context(), views.EventQuery{Scheme: "a", FailPast: 1000})
	require.ErrorIs(t, err, views.ErrPageTooLarge)
}

func timeText(at time.Time) string { return at.Format(time.RFC3339) }

func keepsReplayedEventsOnce(t *testing.T, cfg views.Config) {
	store := viewstest.Open(t, cfg)
	var facts []events.Fact
	published := make([]views.Event, 600) // More than a batch of EachEvent, all in one microsecond.
	for n := range published {
		published[n] = views.Event{ID: fmt.Sprint(n), SchemeID: "a", Type: "t", Data: fmt.Sprint(n), Channels: []string{"eu"}, CreatedDate: viewstest.Epoch}
		facts = append(facts, fanOut(&published[n], n%2)...)
	}
	viewstest.Apply(t, store, facts...)

	all := views.EventRange{Scheme: "a", Since: viewstest.Epoch, Until: viewstest.Epoch, Wanted: func(*views.Kept) bool { return true }}
	n := 0
	require.NoError(t, store.EachEvent(t.Context(), all, func(batch []*views.Kept) error {
		var replays []events.Fact
		for _, k := range batch {
			require.Equal(t, published[n], k.Event)
			fact := requested("a", k.Data)
			request := fact.Data.(*events.DeliveryRequested)
			fact.Actor, request.EventID, request.EventType = "admin", k.ID, k.Type
			request.Matching, request.Replay = events.NewMatching(k.Channels, nil), &events.Replay{EventDate: k.CreatedDate, EventSequence: k.Sequence}
			published[n].Status, published[n].Reason, published[n].LogIDs = views.EventMatched, "", append(published[n].LogIDs, fact.ID)
			replays, n = append(replays, fact), n+1
		}
		viewstest.Apply(t, store, replays...)
		return nil
	}))
	require.Equal(t, published, walkEvents(t, store, views.EventQuery{Scheme: "a", Sorts: "createdDate", PageSize: 250}))
	undelivered, err := store.UndeliveredEvents(t.Context(), "a", "", time.Time{}, 10)
	require.NoError(t, err)
	require.Empty(t, undelivered)
}
