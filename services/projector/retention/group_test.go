package retention

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
	"github.com/hookline/hookline/policy"
)

const short, long = time.Millisecond, 90 * 24 * time.Hour

// addScheme takes a retention of zero as the server's, and so does setRetention.
func (r *rig) addScheme(id string, retention time.Duration) {
	_, err := r.Registry.CreateScheme(r.t.Context(), "", id, "")
	require.NoError(r.t, err)
	r.setRetention(id, retention)
}

func (r *rig) setRetention(id string, retention time.Duration) {
	_, err := r.Registry.UpdateScheme(r.t.Context(), "", id, func(d *registry.SchemeDraft) {
		if d.Retention = nil; retention != 0 {
			d.Retention = new(policy.Duration(retention))
		}
	})
	require.NoError(r.t, err)
}

// fill gives a scheme an ended log, an unmatched event and a dead letter, which all hold its canary.
func (r *rig) fill(scheme string) {
	canary := "canary-of-" + scheme + "."
	log := requested(scheme, canary)
	r.record(log, attempted(log), finished(log), events.New(scheme, "lonely", &events.EventUnmatched{EventType: "t", Payload: canary}))
	r.write(r.Broker.Dead, events.DeadSubject(scheme, uuid.New()), canary)
}

// keeps runs the job, once all is older than short, and requires that only some schemes still have what fill gave them.
func (r *rig) keeps(schemes ...string) {
	r.t.Helper()
	time.Sleep(2 * short)
	r.runOnce()
	require.Equal(r.t, 3*len(schemes), r.stored("canary-of-"))
	var withLogs []string
	for _, log := range r.logs() {
		if !log.InProgress {
			withLogs = append(withLogs, log.SchemeID)
		}
	}
	require.ElementsMatch(r.t, schemes, withLogs)
	unmatched, err := r.Views.UndeliveredEvents(r.t.Context(), events.AllSchemes, "", time.Time{}, 100)
	require.NoError(r.t, err)
	require.Len(r.t, unmatched, len(schemes))
	for _, scheme := range schemes {
		require.Equal(r.t, 3, r.stored("canary-of-"+scheme+"."))
	}
}

func TestASchemesRetentionMayBeLongerOrShorter(t *testing.T) {
	t.Parallel()
	viewstest.OnEach(t, func(t *testing.T, fresh func(*testing.T) views.Config) {
		r := rigOn(t, brokertest.New(t), viewstest.Open(t, fresh(t)))
		r.addScheme("archive", long)
		r.addScheme("brief", short)
		for _, scheme := range []string{"archive", home, "brief"} {
			r.fill(scheme)
		}
		running := requested("brief", "running")
		r.record(running)

		require.NoError(t, r.Registry.SetRetention(t.Context(), "", "30d"))
		r.keeps("archive", home)
		require.NoError(t, r.Registry.SetRetention(t.Context(), "", "2ms"))
		r.keeps("archive")
		r.rebuild()
		r.keeps("archive")
		require.Equal(t, 1, r.stored("running"), "a log in progress stays, in one copy")
		carried, err := carriedLogs(t.Context(), r.Broker, "*")
		require.NoError(t, err)
		require.Len(t, carried, 1, "a longer retention copies nothing")

		// The sweep that it joins has long passed its facts.
		r.setRetention("archive", 0)
		r.record(finished(running))
		r.keeps()
		require.Empty(t, r.logs())
	})
}

func TestAGroupTooLargeToFilterForIsSweptAlone(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.Registry.SetRetention(t.Context(), "", "30d"))
	r.addScheme("late", 0)
	r.fill("late")
	r.fill(home)
	for i := range filteredSchemes + 1 {
		r.addScheme(fmt.Sprint("s", i), short)
		r.fill(fmt.Sprint("s", i))
	}
	r.keeps(home, "late")
	r.setRetention("late", short)
	r.keeps(home)
}

func TestEventsThatWaitKeepNoOtherSchemes(t *testing.T) {
	r := newRig(t)
	r.addScheme("archive", long)
	r.addScheme("held", 0)
	publish := func(scheme, text string) uint64 {
		return r.write(r.Broker.Events, events.PublishSubject(scheme, "a"), text)
	}
	floor := publish("held", "canary")
	publish("HELD", "kept")
	publish("Archive", "kept")
	read := publish(home, "canary")
	publish(home, "kept")
	_, err := r.Broker.State.Put(t.Context(), broker.IngestCheckpoint, fmt.Appendf(nil, `{"read": %d, "cursors": {"held": {"after": %d}}}`, read, floor))
	require.NoError(t, err)
	require.NoError(t, r.Broker.SavePosition(t.Context(), broker.IngestPosition, floor))
	r.runOnce()
	require.Zero(t, r.stored("canary"))
	require.Equal(t, 3, r.stored("kept"))
}
