package ingest_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/registry"
)

// rewind leaves the checkpoint as a crash before its first save would.
func (r *rig) rewind() {
	require.NoError(r, r.broker.SavePosition(r.Context(), broker.IngestPosition, 0))
	require.NoError(r, r.broker.State.Delete(r.Context(), broker.IngestCheckpoint))
}

func (r *rig) requireDistinct(facts []events.Fact, count int) {
	ids := map[uuid.UUID]bool{}
	for _, f := range facts {
		ids[f.ID] = true
	}
	require.Equal(r, count, len(ids), "distinct facts")
	require.Equal(r, count, len(facts), "facts")
}

func TestAStaleCheckpointRepeatsNoFact(t *testing.T) {
	r := newRig(t)
	r.webhook("a")
	r.webhook("a")
	r.publish("default.a", `1`)
	r.publish("default.unmatched", `2`)
	r.publish("é.rejected", `3`)
	before := r.drain()
	r.requireDistinct(before, 4)

	r.rewind()
	require.Equal(t, before, r.drain())
	r.rewind()
	r.publish("default.a", `4`)
	r.requireDistinct(r.drain(), 6)
}

func TestAStopInsideAFanOutRepeatsAndLosesNoFact(t *testing.T) {
	r := newRig(t)
	for range 64 {
		r.webhook()
	}
	r.publish("default.a", strings.Repeat("1", maxPayload))

	release := r.holdAfterOneTurn()
	require.LessOrEqual(t, len(r.requests()), 8, "eight payloads make a turn's 2 MiB, if its time is not up before")
	release()

	r.requireDistinct(r.drain(), 64)
}

func TestAWebhookChangedSinceTheCrashCausesNoRepeatForOthers(t *testing.T) {
	r := newRig(t)
	r.webhook("late")
	var widened []uuid.UUID
	for range 16 {
		widened = append(widened, r.webhook("other").ID)
	}
	r.publish("default.early", strings.Repeat("1", maxPayload))
	r.publish("default.late", `2`)
	r.requireDistinct(r.drain(), 2)

	// The first event now fills a write with new facts, before any old one is met.
	for _, id := range widened {
		_, err := r.registry.UpdateWebhook(t.Context(), "", "default", id, func(d *registry.Draft) error {
			d.EventTypes = []string{"early"}
			return nil
		})
		require.NoError(t, err)
	}
	r.rewind()
	r.requireDistinct(r.drain(), 18)
}

func TestACheckpointPastALostTailSkipsNoNewEvent(t *testing.T) {
	r := newRig(t)
	r.webhook()
	require.NoError(t, r.broker.SavePosition(t.Context(), broker.IngestPosition, 5))
	require.Empty(t, r.drain())
	r.publish("default.a", `1`)
	require.Len(t, r.drain(), 1)
}

func TestEventsThatTookALostTailsPositionsBeforeTheStartAreNotSkipped(t *testing.T) {
	r := newRig(t)
	r.webhook()
	r.publish("default.a", `"fanned out before the power cut"`)
	require.NoError(t, r.broker.SavePosition(t.Context(), broker.IngestPosition, 3))
	for range 4 {
		r.publish("default.a", `1`)
	}
	require.Len(t, r.drain(), 4)
}

func TestEventsWhoseFactsTheRecordHasLostAreFannedOutAgain(t *testing.T) {
	r := newRig(t)
	r.webhook()
	for n := range 6 {
		r.publish("default.a", strconv.Itoa(n))
		r.drain()
	}
	before := r.requests()

	// The record as a power cut leaves it: without its last three facts, whose positions others have taken.
	facts := brokertest.Facts(t, r.broker)
	config := r.broker.Log.CachedInfo().Config
	require.NoError(t, r.broker.JS.DeleteStream(t.Context(), config.Name))
	_, err := r.broker.JS.CreateStream(t.Context(), config)
	require.NoError(t, err)
	require.NoError(t, r.broker.Record(t.Context(), slices.Concat(facts[:len(facts)-3], facts[:2], facts[:2])...))

	brokertest.Run(t, r.ingest.Run)
	require.Eventually(t, func() bool { return len(r.requests()) >= 6 }, patience, 10*time.Millisecond)
	require.Equal(t, before, r.requests())
}
