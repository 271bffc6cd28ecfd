package retention

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
	"github.com/hookline/hookline/internal/workqueue"
)

func TestAnExpiredPayloadIsGoneEverywhere(t *testing.T) {
	t.Parallel()
	viewstest.OnEach(t, func(t *testing.T, fresh func(*testing.T) views.Config) {
		r := rigOn(t, brokertest.New(t), viewstest.Open(t, fresh(t)))
		hook := registrytest.Webhook(t, r.Registry, registry.Draft{URL: "https://example.com", EventTypes: []string{"order.created"}})
		fannedOut := r.write(r.Broker.Events, events.PublishSubject(home, "order.created"), "canary")
		r.write(r.Broker.Events, events.PublishSubject(home, "order.created"), "not-fanned-out")
		require.NoError(t, r.Broker.SavePosition(t.Context(), broker.IngestPosition, fannedOut))
		r.write(r.Broker.Dead, events.DeadSubject(home, hook.ID), "canary")
		r.record(requested(home, "in-progress"), attempted(requested(home, "stub")),
			events.New(home, "lonely", &events.EventUnmatched{EventType: "t", Payload: "canary"}),
			events.New(home, hook.ID.String(), &events.WebhookFailing{ReasonPhrase: "canary"}))
		r.ended("canary")
		require.Equal(t, 5, r.stored("canary"))

		r.runOnce()
		for range 2 {
			require.Zero(t, r.stored("canary"))
			logs := r.logs()
			require.Len(t, logs, 1)
			require.Equal(t, "in-progress", logs[0].Data)
			_, err := r.Views.Event(t.Context(), home, "lonely")
			require.ErrorIs(t, err, views.ErrNotFound)
			r.rebuild()
		}
		for text, want := range map[string]int{"not-fanned-out": 1, "webhook.created": 1, "scheme.created": 1, "delivery.attempted": 0} {
			require.Equal(t, want, r.stored(text), text)
		}
		purges := r.purges()
		require.Len(t, purges, 1)
		require.EqualValues(t, 1, purges[0].Logs)
		require.EqualValues(t, 9, purges[0].ThroughSequence)

		before := brokertest.Facts(t, r.Broker)
		r.runOnce()
		require.Equal(t, before, brokertest.Facts(t, r.Broker), "an idle run")
	})
}

func TestALongRunningLogIsCarriedOnceAndWhole(t *testing.T) {
	r := newRig(t)
	long := requested(home, "long-running")
	r.record(long)
	for attempts := 1; attempts <= 3; attempts++ {
		r.record(attempted(long))
		want := r.logs()
		r.ended("neighbour")
		r.runOnce()
		require.Zero(t, r.stored("neighbour"))
		require.Equal(t, 1+attempts, r.stored(long.Subject))
		require.Equal(t, want, r.logs())
		r.rebuild()
		require.Equal(t, want, r.logs())
	}
	r.record(finished(long))
	r.runOnce()
	require.Zero(t, r.stored(long.Subject))
	require.Empty(t, r.logs())
	require.Len(t, r.purges(), 1)
}

func TestTheSettingOutranksTheFlag(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.Registry.SetRetention(t.Context(), "", "30d"))
	log := requested(home, "canary")
	end := finished(log)
	log.Time = log.Time.AddDate(-1, 0, 0)
	end.Time = log.Time
	r.record(log, end)
	r.runOnce()
	require.Len(t, r.logs(), 1, "it is a year old, but was stored just now")
	require.Empty(t, r.purges())

	require.NoError(t, r.Registry.SetRetention(t.Context(), "", "1ms"))
	require.Eventually(t, func() bool { return r.job.RunOnce(t.Context()) == nil && len(r.logs()) == 0 }, time.Minute, 10*time.Millisecond)
}

func TestSlowReadersHoldThePurgeBack(t *testing.T) {
	for name, hold := range map[string]func(*rig) (release func()){
		"no dispatcher yet": func(r *rig) func() {
			r.dispatcher(workqueue.Reading{})
			return func() { r.dispatcher(finishedWithAll) }
		},
		"dispatcher": func(r *rig) func() {
			r.dispatcher(workqueue.Reading{Read: 1, Replay: 1})
			return func() {
				r.dispatcher(workqueue.Reading{Read: 4, Replay: 4, Held: []uint64{2}})
				r.runOnce()
				require.Equal(r.t, 1, r.stored("canary"), "read, and held only in memory")
				r.dispatcher(finishedWithAll)
			}
		},
		"notifier": func(r *rig) func() {
			require.NoError(r.t, r.Broker.SavePosition(r.t.Context(), broker.NotifierPosition, 1))
			return func() { require.NoError(r.t, r.Broker.SavePosition(r.t.Context(), broker.NotifierPosition, 4)) }
		},
		"projector": func(r *rig) func() {
			r.stopProjector()
			return func() { brokertest.Run(r.t, r.projector.Run) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			release := hold(r)
			r.ended("canary")
			r.runOnce()
			require.Equal(t, 1, r.stored("canary"))
			require.Empty(t, r.purges())
			release()
			r.runOnce()
			require.Zero(t, r.stored("canary"))
		})
	}
}

func TestARebuildHoldsThePurgeBack(t *testing.T) {
	r := newRig(t)
	r.ended("canary")
	require.Len(t, r.logs(), 1)
	require.ErrorIs(t, r.Views.Rebuild(t.Context(), func(*views.Store) error {
		r.runOnce()
		return errEnough
	}), errEnough)
	require.Equal(t, 1, r.stored("canary"))
}

// purgedMidway leaves an ended log as a run does between the purge of its request and the rest.
func purgedMidway(r *rig, log events.Fact) (*run, *stretch) {
	ctx := r.t.Context()
	require.Len(r.t, r.logs(), 1)
	pass := &run{Job: r.job, group: group{cutoff: events.Now()}, carried: map[views.LogKey]bool{}, report: &report{broker: r.Broker}}
	s, err := pass.readStretch(ctx, 4)
	require.NoError(r.t, err)
	require.NoError(r.t, pass.report.announce(ctx, s.through))
	require.NoError(r.t, purge(ctx, r.Broker.Log, log.NATSSubject(), s.through))
	return pass, s
}

func TestTheNextRunFinishesAfterACrash(t *testing.T) {
	r := newRig(t)
	log := r.ended("canary")
	pass, s := purgedMidway(r, log)
	require.NoError(t, pass.purgeSubjects(t.Context(), s.others, s.through))
	r.runOnce()
	require.Empty(t, r.logs())
	require.Len(t, r.purges(), 1)
	require.EqualValues(t, 1, r.purges()[0].Logs)
}

func TestARetryDuringThePurgeKeepsItsLog(t *testing.T) {
	r := newRig(t)
	log := r.ended("canary")
	pass, s := purgedMidway(r, log)
	require.NoError(t, pass.purgeSubjects(t.Context(), s.others, s.through))
	r.record(events.New(home, log.Subject, &events.DeliveryRetryRequested{}))
	require.NoError(t, pass.forget(t.Context(), s.logs))
	want := r.logs()
	require.Len(t, want, 1)
	r.rebuild()
	require.Equal(t, want, r.logs())
}

func TestADeletedSchemeIsErased(t *testing.T) {
	for _, running := range []bool{true, false} {
		t.Run(map[bool]string{true: "at once", false: "after a crash"}[running], func(t *testing.T) {
			r := newRig(t)
			ctx := t.Context()
			require.NoError(t, r.Registry.SetRetention(ctx, "", "30d"))
			if running {
				brokertest.Run(t, r.job.Run)
				require.Eventually(t, func() bool {
					_, found, _ := r.Broker.Position(ctx, erasedPosition)
					return found
				}, time.Minute, 10*time.Millisecond)
			}
			fill := func(scheme, spelling, text string) {
				_, err := r.Registry.CreateScheme(ctx, "", scheme, "Shop")
				require.NoError(t, err)
				r.write(r.Broker.Events, events.PublishSubject(scheme, "a"), text)
				r.write(r.Broker.Events, events.PublishSubject(spelling, "a.b"), text)
				r.write(r.Broker.Dead, events.DeadSubject(scheme, uuid.New()), text)
				r.record(requested(scheme, text))
			}
			fill("shop", "SHOP", "canary")
			fill("shop2", "Shop2", "neighbour")
			require.NoError(t, r.Registry.DeleteScheme(ctx, "", "shop"))
			fill("shop", "SHOP", "successor")
			if !running {
				r.runOnce()
			}
			require.Eventually(t, func() bool { return r.stored("canary") == 0 }, time.Minute, 20*time.Millisecond)
			for text, want := range map[string]int{"neighbour": 4, "successor": 4, "scheme.deleted": 1} {
				require.Equal(t, want, r.stored(text), text)
			}
			require.Len(t, r.logs(), 2)
		})
	}
}

func TestCopiesMadeDuringADeletionAreErased(t *testing.T) {
	r := newRig(t)
	_, err := r.Registry.CreateScheme(t.Context(), "", "shop", "")
	require.NoError(t, err)
	r.record(requested("shop", "canary"))
	pass := &run{Job: r.job, carried: map[views.LogKey]bool{}}
	s, err := pass.readStretch(t.Context(), 3)
	require.NoError(t, err)
	require.NoError(t, r.Registry.DeleteScheme(t.Context(), "", "shop"))
	require.NoError(t, pass.carry(t.Context(), s.logs, s.logs.logs()))
	require.Len(t, r.logs(), 1)
	r.runOnce()
	require.Zero(t, r.stored("canary"))
	require.Empty(t, r.logs())
}
