package audit

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/payload/payloadtest"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
)

var everything = Selection{Scheme: events.DefaultScheme}

type rig struct {
	Record
	t *testing.T
	// positions are where facts were first stored.
	positions map[uuid.UUID]uint64
}

func newRig(t *testing.T) *rig {
	payloads, _ := payloadtest.Apart(t)
	return &rig{Record{Broker: brokertest.New(t), Payloads: payloads, Views: viewstest.SQLite(t)}, t, map[uuid.UUID]uint64{}}
}

func (r *rig) store(facts ...events.Fact) {
	msgs, err := broker.FactMsgs(facts...)
	require.NoError(r.t, err)
	acks, err := r.Broker.Log.Write(r.t.Context(), msgs...)
	require.NoError(r.t, err)
	for i, ack := range acks {
		r.positions[facts[i].ID] = ack.Sequence
	}
}

// carry copies facts as retention does.
func (r *rig) carry(facts ...events.Fact) {
	msgs, err := broker.FactMsgs(facts...)
	require.NoError(r.t, err)
	for i, m := range msgs {
		m.Subject = events.CarriedSubject(facts[i].Scheme, uuid.MustParse(facts[i].Subject))
		m.Header = nats.Header{events.HeaderCarriedFrom: {strconv.FormatUint(r.positions[facts[i].ID], 10)}}
	}
	_, err = r.Broker.Log.Write(r.t.Context(), msgs...)
	require.NoError(r.t, err)
}

func (r *rig) purgeThrough(f events.Fact) {
	require.NoError(r.t, r.Broker.Log.Purge(r.t.Context(),
		jetstream.WithPurgeSubject(events.LogPrefix+"*.delivery.>"), jetstream.WithPurgeSequence(r.positions[f.ID]+1)))
}

// project brings the views up to the record's end.
func (r *rig) project() {
	state, err := r.Broker.Log.State(r.t.Context())
	require.NoError(r.t, err)
	require.NoError(r.t, r.Broker.Log.Follow(r.t.Context(), broker.Range{Through: state.LastSeq}, func(batch []broker.Message) error {
		entries := make([]views.Entry, len(batch))
		for i, m := range batch {
			entries[i].Sequence = m.Sequence
			entries[i].Fact, _ = events.Decode(m.Data)
		}
		return r.Views.Apply(r.t.Context(), entries)
	}))
}

func (r *rig) expect(s Selection, want ...events.Fact) {
	r.t.Helper()
	var wanted, got []string
	for _, fact := range want {
		encoded, err := fact.MarshalJSON()
		require.NoError(r.t, err)
		wanted = append(wanted, string(encoded))
	}
	require.NoError(r.t, r.Replay(r.t.Context(), s, false, func(e Entry) error {
		got = append(got, string(e.Stored))
		return nil
	}))
	require.Equal(r.t, wanted, got)
}

// delivery returns a request, two attempts 10 s apart and an ending.
func delivery(t *testing.T, eventID string, webhook uuid.UUID) (*story, []events.Fact) {
	s := newStory(rules(t, ""))
	s.try(0, 500)
	s.try(10*second, 200)
	s.end(10*second, events.Delivered)
	for _, fact := range s.facts {
		switch data := fact.Data.(type) {
		case *events.DeliveryRequested:
			data.EventID, data.Webhook.ID = eventID, webhook
		case *events.DeliveryAttempted:
			data.EventID, data.WebhookID = eventID, webhook
		case *events.DeliveryFinished:
			data.EventID, data.WebhookID = eventID, webhook
		}
	}
	return s, s.facts
}

func TestSelectionsDoNotDependOnHowFarTheViewsAre(t *testing.T) {
	r, hook := newRig(t), uuid.New()
	r.expect(everything)
	one, a := delivery(t, "order-1", hook)
	_, b := delivery(t, "order-1", uuid.New())
	_, c := delivery(t, "order-2", hook)
	created := events.Fact{ID: uuid.New(), Time: epoch, Scheme: "default", Subject: hook.String(), Data: &events.WebhookDisabled{}}
	unmatched := events.Fact{ID: uuid.New(), Time: epoch, Scheme: "default", Subject: "order-1", Data: &events.EventUnmatched{}}
	foreign := events.New("other", "order-1", &events.EventUnmatched{})

	r.store(created, a[0], b[0], unmatched, foreign, a[1], c[0])
	r.expect(Selection{Scheme: "default", LogID: one.log}, a[:2]...)
	r.project()
	r.store(a[2], a[3], b[1])
	for range 2 {
		r.expect(Selection{Scheme: "default", LogID: one.log}, a...)
		r.expect(Selection{Scheme: "other", LogID: one.log})
		r.expect(Selection{Scheme: "default", EventID: "order-1"}, a[0], b[0], unmatched, a[1], a[2], a[3], b[1])
		r.expect(Selection{Scheme: "default", EventID: "order-2", LogID: one.log})
		r.expect(Selection{Scheme: "default", WebhookID: hook, Until: epoch}, created, a[0], a[1], c[0])
		r.expect(Selection{Scheme: "default", Since: epoch.Add(10 * second)}, a[2:]...)
		r.expect(Selection{Scheme: "*", Since: foreign.Time}, foreign)
		r.project()
	}
}

func TestCarriedAndRepeatedFactsComeOnceAndInOrder(t *testing.T) {
	r := newRig(t)
	s, a := delivery(t, "e", uuid.New())
	setup := events.New("default", "default", &events.SchemeCreated{})
	check := func() {
		t.Helper()
		for range 2 {
			r.expect(everything, append([]events.Fact{setup}, a...)...)
			r.expect(Selection{Scheme: "default", LogID: s.log}, a...)
			r.expect(Selection{Scheme: "default", EventID: "e", Until: epoch}, a[:2]...)
			r.expect(Selection{Scheme: "default", Type: "hookline.delivery.attempted,hookline.scheme.*"}, setup, a[1], a[2])
			r.expect(Selection{Scheme: "*", Type: "hookline.scheme.created"}, setup)
			r.project()
		}
	}
	r.store(setup, a[0], a[1], a[2], a[2], a[3])
	check()
	r.carry(a[:2]...)
	check()
	r.purgeThrough(a[1])
	check()
}

func TestAPurgeThatOvertakesAReplayLosesNoCarriedFact(t *testing.T) {
	r := newRig(t)
	// More than a reading holds ahead.
	var filler []events.Fact
	for range 40 {
		filler = append(filler, events.New("default", uuid.NewString(), &events.DeliveryRequested{Request: events.Request{Payload: strings.Repeat("x", 512<<10)}}))
	}
	_, a := delivery(t, "e", uuid.New())
	r.store(filler...)
	r.store(a...)

	var got []uuid.UUID
	require.NoError(t, r.Replay(t.Context(), everything, false, func(e Entry) error {
		if got = append(got, e.Fact.ID); len(got) == 1 {
			r.carry(append(filler[:1:1], a...)...)
			r.purgeThrough(a[3])
		}
		return nil
	}))
	require.Less(t, len(got), len(filler), "the purge overtook the replay")
	require.Equal(t, []uuid.UUID{a[0].ID, a[1].ID, a[2].ID, a[3].ID}, got[len(got)-4:])
	require.NotContains(t, got[1:], filler[0].ID)
}

func TestFollowingGivesNewFactsAndNoCopies(t *testing.T) {
	r := newRig(t)
	_, a := delivery(t, "e", uuid.New())
	r.store(a[:2]...)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []uuid.UUID
	require.ErrorIs(t, r.Replay(ctx, everything, true, func(e Entry) error {
		switch got = append(got, e.Fact.ID); len(got) {
		case 2:
			r.store(a[2])
		case 3:
			r.carry(a[:3]...)
			r.store(a[3])
		case 4:
			cancel()
		}
		return nil
	}), context.Canceled)
	require.Equal(t, []uuid.UUID{a[0].ID, a[1].ID, a[2].ID, a[3].ID}, got)
}

func TestASchemeCannotReadAnEarlierOneOfItsName(t *testing.T) {
	r := newRig(t)
	_, old := delivery(t, "e", uuid.New())
	created := events.New("default", "default", &events.SchemeCreated{})
	r.store(append(old, events.New("default", "default", &events.SchemeDeleted{}), created)...)
	r.carry(old...)
	r.expect(everything, created)
}

func TestALogIsShownAsItStood(t *testing.T) {
	r := newRig(t)
	s, a := delivery(t, "e", uuid.New())
	r.store(a...)
	r.project()
	for at, want := range map[time.Duration]events.Status{-time.Microsecond: "", 0: events.Retrying, 10*second - time.Microsecond: events.Retrying, 10 * second: events.Delivered} {
		log, found, err := r.LogAsOf(t.Context(), "default", s.log, epoch.Add(at))
		require.NoError(t, err)
		require.Equal(t, want != "", found)
		require.Equal(t, want, log.Status, at)
	}
}
