package retention

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func (r *rig) used(scheme string) views.Usage {
	require.NoError(r.t, r.job.awaitViews(r.t.Context()))
	return viewstest.Used(r.t, r.Views, scheme)
}

// usedBy is the usage of some logs with a payload of one byte, and of some attempts that failed.
func usedBy(logs, attempts int64) views.Usage {
	return views.Usage{Events: logs, Deliveries: logs, Bytes: logs, Attempts: attempts, FailedAttempts: attempts}
}

func TestUsageOutlivesItsFactsAndTheViews(t *testing.T) {
	t.Parallel()
	viewstest.OnEach(t, func(t *testing.T, fresh func(*testing.T) views.Config) {
		r := rigOn(t, brokertest.New(t), viewstest.Open(t, fresh(t)))
		carried := requested(home, "1")
		r.record(carried)
		for round := int64(1); round <= 2; round++ {
			r.ended("1")
			r.record(attempted(carried))
			r.runOnce()
			require.Len(t, r.logs(), 1)
			r.ended("1") // It is in the record, and not yet in the ledger.
			require.Equal(t, usedBy(1+2*round, 3*round), r.used(home))
			r.rebuild()
			require.Equal(t, usedBy(1+2*round, 3*round), r.used(home), "after a rebuild")
		}
		r.stopProjector()
		require.Equal(t, usedBy(5, 6), rigOn(t, r.Broker, viewstest.Open(t, fresh(t))).used(home), "in an empty database")
	})
}

func TestViewsThatFellBehindAPurgeCatchUpFromTheLedger(t *testing.T) {
	stale := newRig(t)
	stale.ended("1")
	require.Equal(t, usedBy(1, 1), stale.used(home))
	stale.stopProjector()

	active := rigOn(t, stale.Broker, viewstest.SQLite(t))
	active.ended("1")
	active.runOnce()
	active.ended("1")
	require.Len(t, active.logs(), 1)
	active.stopProjector()

	brokertest.Run(t, stale.projector.Run)
	require.Equal(t, usedBy(3, 3), stale.used(home))
}

func TestADeletedSchemeIsErasedOnlyOnceItsUsageIsSaved(t *testing.T) {
	r := newRig(t)
	r.addScheme("shop", 0)
	require.NoError(t, r.Registry.SetRetention(t.Context(), "", "30d"))
	r.stopProjector()
	log := requested("shop", "1")
	r.record(log, attempted(log))
	require.NoError(t, r.Registry.DeleteScheme(t.Context(), "", "shop"))
	r.runOnce()
	require.Equal(t, 2, r.stored(log.Subject), "nothing has counted them")

	brokertest.Run(t, r.projector.Run)
	require.NoError(t, r.job.eraseDeleted(t.Context(), false))
	require.Zero(t, r.stored(log.Subject))
	r.rebuild()
	require.Equal(t, usedBy(1, 1), r.used(events.AllSchemes))
}

// A power cut can leave the ledger ahead of the record, whose positions are then used again.
func TestASaveOfFactsThatWereLostDoesNotCount(t *testing.T) {
	r := newRig(t)
	save := func() uint64 {
		require.NoError(t, r.job.awaitViews(t.Context()))
		through, err := r.job.ledger.Save(t.Context(), r.Views)
		require.NoError(t, err)
		return through
	}
	r.ended("1")
	save()
	r.record(events.New(home, "lost", &events.EventUnmatched{Payload: "1"}))
	require.NoError(t, purge(t.Context(), r.Broker.Log, events.LogSubject(home, events.TypeEventUnmatched), save()))
	r.stopProjector()

	after := rigOn(t, r.Broker, viewstest.SQLite(t))
	after.record(requested(home, "1"))
	require.Equal(t, usedBy(2, 1), after.used(home))
}
