package views_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/payload/payloadtest"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

// mixedFacts returns the same requests and unmatched events each time. With a store, two in three are sealed.
func mixedFacts(t *testing.T, store *payload.Store) (facts []events.Fact) {
	var drafts []*payload.Draft
	for i := range 400 {
		at, id, data := time.Date(2026, 1, 1, 0, 0, i/2, 0, time.UTC), fmt.Sprint("e", i), fmt.Sprintf(`{"City": "Köln %d"}`, i*37%101)
		fact := events.Fact{ID: events.DeriveID(at, uint64(i), uuid.Nil), Time: at, Scheme: "acme", Subject: id}
		if fact.Data = (&events.EventUnmatched{EventType: "b", Reason: "no " + id, Payload: data}); i%4 > 0 {
			fact.Subject, fact.Data = fact.ID.String(), &events.DeliveryRequested{Request: events.Request{EventID: id, EventType: "a", Payload: data}}
		}
		if facts = append(facts, fact); store != nil && i%3 > 0 {
			draft := store.Seal(payload.Label{Event: payload.Event{Scheme: "acme"}}, data)
			draft.SealFact(fact, draft.Sealed)
			drafts = append(drafts, draft)
		}
	}
	if store != nil {
		require.NoError(t, store.Write(t.Context(), drafts...))
	}
	return facts
}

func TestSealedPayloadsAreSearchedAsInlineOnesAre(t *testing.T) {
	viewstest.OnEach(t, func(t *testing.T, fresh func(*testing.T) views.Config) {
		cfg := fresh(t)
		cfg.Payloads, _ = payloadtest.Apart(t)
		inline, sealed := viewstest.SQLite(t), viewstest.Open(t, cfg)
		viewstest.Apply(t, inline, mixedFacts(t, nil)...)
		viewstest.Apply(t, sealed, mixedFacts(t, cfg.Payloads)...)
		require.Equal(t, viewstest.Used(t, inline, "acme"), viewstest.Used(t, sealed, "acme"))

		// Each answer is two pages of logs and, where events take the query, two of those.
		answer := func(store *views.Store, q views.LogQuery) (all []any) {
			for q, n := q, 0; n < 2; n++ {
				page, err := store.Logs(t.Context(), q)
				require.NoError(t, err)
				for i := range page.Logs {
					page.Logs[i].Sealed = nil
				}
				all, q.Cursor = append(all, page), page.Next
			}
			for n := 0; n < 2 && q.Sorts == ""; n++ {
				page, err := store.Events(t.Context(), views.EventQuery(q))
				require.NoError(t, err)
				all, q.Cursor = append(all, page), page.Next
			}
			return all
		}
		for _, filters := range []string{"", `data@=Köln 7`, `data@=*KÖLN 100`, `data@=nowhere`, `data!@=1,createdDate<2026-01-01T00:02:00Z`, `(data|status)@=unm|n 5`, `data~=city":"k`} {
			for _, q := range []views.LogQuery{{Scheme: "acme", Count: true}, {Scheme: "*", Page: 2}, {Scheme: "acme", Sorts: "-data"}, {Scheme: "acme", Sorts: "eventId,data", Page: 2}} {
				q.Filters, q.PageSize = filters, 7
				require.Equal(t, answer(inline, q), answer(sealed, q), "%+v", q)
			}
		}
		for _, search := range []string{"", "KÖLN 7", "no e4", "nowhere"} {
			want, err := inline.UndeliveredEvents(t.Context(), "acme", search, time.Time{}, 5)
			require.NoError(t, err)
			got, err := sealed.UndeliveredEvents(t.Context(), "acme", search, time.Time{}, 5)
			require.NoError(t, err)
			require.Equal(t, want, got, search)
			require.Equal(t, search == "nowhere", len(got) == 0)
		}
	})
}
