package views_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

// TestConformance holds both databases to the same behaviour.
func TestConformance(t *testing.T) {
	viewstest.OnEach(t, func(t *testing.T, fresh func(*testing.T) views.Config) {
		for name, test := range map[string]func(*testing.T, views.Config){
			"views equal the fold, in any batches from any copies":   foldsInAnyBatches,
			"a log is hidden until its request":                      hidesStubs,
			"a log shows its webhook's latest address":               showsLatestWebhook,
			"a follower can neither repeat nor skip facts":           guardsThePosition,
			"a failed batch leaves nothing":                          failsWhole,
			"a deleted scheme leaves nothing":                        deletesSchemes,
			"an event's payload is stored once, in any batches":      storesPayloadsOnce,
			"only the logs of one event share a payload":             sharesWithinAnEvent,
			"a payload goes with its last log":                       keepsPayloadsWhileNeeded,
			"views of the first schema open whole":                   migratesPayloads,
			"Sieve's examples":                                       sieveExamples,
			"a phrase is found however it was written":               findsPhrases,
			"a manual retry is open until it is answered or dropped": showsManualRetries,
			"SQL agrees with Match and Compare":                      agreesWithMatch,
			"a cursor walk sees each log once as more arrive":        walksWhileLogsArrive,
			"cursors are short and bound to their query":             checksCursors,
			"large pages are bounded":                                boundsPages,
			"recoverable logs come oldest first":                     findsRecoverable,
			"events tell what became of them":                        findsEvents,
			"events are listed once each, in their order":            listsEvents,
			"a replayed event is still one event":                    keepsReplayedEventsOnce,
			"activity counts each attempt once":                      countsActivity,
			"usage and backlogs equal the fold, in any batches":      countsInAnyBatches,
			"usage counts an event once, and what was published":     countsEvents,
			"usage is filtered, sorted and paged":                    listsUsage,
			"usage and backlogs are read from index ranges":          readsCountsByIndex,
			"pages are read from index ranges":                       readsRanges,
			"foreign and newer views are refused":                    refusesOthersViews,
			"a failed rebuild leaves the old views":                  survivesFailedRebuild,
			"slow schemes hold up nobody else":                       sharesReaders,
			"a slow query makes way for a rebuild's switch":          switchesPastSlowQueries,
		} {
			t.Run(name, func(t *testing.T) { test(t, fresh(t)) })
		}
	})
}

var hook = events.WebhookRef{ID: uuid.UUID{15: 1}, URL: "https://h/p?a=b"}

func requested(scheme, payload string) events.Fact {
	id := events.NewID()
	return events.Fact{ID: id, Time: events.Now(), Scheme: scheme, Subject: id.String(), Data: &events.DeliveryRequested{Request: events.Request{
		EventID: id.String(), EventType: "order.created", Payload: payload, Webhook: hook, PolicyRevision: "r1",
	}}}
}

func requestOf(f events.Fact) *events.Request { return &f.Data.(*events.DeliveryRequested).Request }

func attempted(request events.Fact, code int, ms float64) events.Fact {
	to := requestOf(request).Webhook
	data := &events.DeliveryAttempted{WebhookID: to.ID, Attempt: events.Attempt{
		ID: events.NewID(), Trigger: events.Automatic, URL: to.URL, StatusCode: &code, ReasonPhrase: "OK",
		IsSuccessful: code < 300, DurationMs: ms, CreatedDate: events.Now(),
	}}
	if code >= 300 {
		data.NextAttemptDate = events.Now().Add(time.Minute)
	}
	return events.New(request.Scheme, request.Subject, data)
}

func finished(request events.Fact, status events.Status) events.Fact {
	return events.New(request.Scheme, request.Subject, &events.DeliveryFinished{Status: status})
}

func idsOf(logs []events.Log) []uuid.UUID {
	ids := []uuid.UUID{}
	for _, log := range logs {
		ids = append(ids, log.ID)
	}
	return ids
}

func pageOf(t testing.TB, store *views.Store, q views.LogQuery) views.LogPage {
	t.Helper()
	page, err := store.Logs(t.Context(), q)
	require.NoError(t, err, "%+v", q)
	return page
}
