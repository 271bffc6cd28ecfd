package broker

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
)

// twoLeaders answers from what the deposed one holds, until that steps down.
type twoLeaders struct {
	jetstream.Stream
	deposed, elected []uint64
	stepsDown        time.Time
}

func (s twoLeaders) GetMsg(_ context.Context, sequence uint64, orNext ...jetstream.GetMsgOpt) (*jetstream.RawStreamMsg, error) {
	held := s.elected
	if time.Now().Before(s.stepsDown) {
		held = s.deposed
	}
	if at, found := slices.BinarySearch(held, sequence); found || (len(orNext) > 0 && at < len(held)) {
		return &jetstream.RawStreamMsg{Sequence: held[at]}, nil
	}
	return nil, jetstream.ErrMsgNotFound
}

func TestADeposedLeaderIsNotBelievedThatAMessageIsGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rejoined := func() *Stream {
			leaders := twoLeaders{deposed: []uint64{1, 3}, elected: []uint64{1, 3, 4}, stepsDown: time.Now().Add(time.Second)}
			return &Stream{Stream: leaders, broker: &Broker{cfg: Config{Replicas: 3}}}
		}
		began := time.Now()
		_, err := rejoined().GetWritten(t.Context(), 2)
		require.ErrorIs(t, err, jetstream.ErrMsgNotFound)
		require.Zero(t, time.Since(began), "a later message proves it")

		var picked []uint64
		require.NoError(t, rejoined().Pick(t.Context(), []uint64{2, 3, 4, 5}, func(m Message) error {
			picked = append(picked, m.Sequence)
			return nil
		}))
		require.Equal(t, []uint64{3, 4}, picked)
		require.False(t, rejoined().nothingLeft(t.Context(), Range{After: 3, Through: 4}))
		require.True(t, rejoined().nothingLeft(t.Context(), Range{After: 1, Through: 2}))
		require.True(t, rejoined().nothingLeft(t.Context(), Range{After: 4, Through: 5}))
	})
}
