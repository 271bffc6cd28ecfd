package retention

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/payload"
)

// seal stores a payload as ingest does for the event at a position, and returns its request, unrecorded.
func (r *rig) seal(scheme, id string, published uint64) events.Fact {
	draft := r.Payloads.Seal(payload.Label{Event: payload.Event{Scheme: scheme, ID: id, Accepted: events.Now()}, Published: published}, "1")
	require.NoError(r.t, r.Payloads.Write(r.t.Context(), draft))
	log := requested(scheme, "")
	draft.SealFact(log, draft.Sealed)
	return log
}

func (r *rig) sealedIDs() (ids []string) {
	for after := uint64(0); ; {
		m, found, err := next(r.t.Context(), r.Broker.Payloads, ">", after)
		require.NoError(r.t, err)
		if !found {
			return ids
		}
		ids, after = append(ids, payload.LabelOf(m).ID), m.Sequence
	}
}

func TestASealedPayloadStaysForAsLongAsItIsNeeded(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.Broker.SavePosition(t.Context(), broker.IngestPosition, 10))
	first, waiting, behind := r.seal(home, "first", 1), r.seal(home, "waiting", 2), r.seal(home, "behind", 3)
	r.seal(home, "orphan", 4)
	r.seal(home, "facts to come", 11)
	r.seal(home, "test to come", 0)
	r.record(first, waiting, behind, finished(first), finished(behind))
	r.runOnce()
	require.Equal(t, []string{"waiting", "facts to come", "test to come"}, r.sealedIDs())

	r.rebuild()
	r.runOnce()
	require.Contains(t, r.sealedIDs(), "waiting", "its log has been carried")
	r.record(finished(waiting))
	r.runOnce()
	require.Equal(t, []string{"facts to come", "test to come"}, r.sealedIDs())
}

func TestADeletedSchemeLosesItsPayloadsAndErasures(t *testing.T) {
	r := newRig(t)
	_, err := r.Registry.CreateScheme(t.Context(), "", "acme", "Acme")
	require.NoError(t, err)
	r.record(r.seal("acme", "theirs", 1), r.seal(home, "ours", 2))
	require.NoError(t, r.Registry.Erase(t.Context(), "", "acme", &events.PayloadErased{EventIDs: []string{"e"}}))
	require.NotNil(t, r.Registry.ErasedDate("acme", "e", "", time.Time{}))
	require.NoError(t, r.Registry.DeleteScheme(t.Context(), "", "acme"))
	r.runOnce()
	require.Equal(t, []string{"ours"}, r.sealedIDs())
	require.Nil(t, r.Registry.ErasedDate("acme", "e", "", time.Time{}))
}
