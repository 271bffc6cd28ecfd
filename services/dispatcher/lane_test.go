package dispatcher

import (
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

// redeliver has JetStream deliver the lane's first message again at once, as an early timer would.
func (r *rig) redeliver(lane jetstream.Consumer) {
	info := lane.CachedInfo()
	reply := "$JS.ACK." + broker.RetryStream + "." + info.Name + ".1.1." + strconv.FormatUint(info.Delivered.Consumer, 10) + ".0.0"
	require.NoError(r.t, r.Broker.Conn.Publish(reply, []byte("-NAK")))
}

func TestADeliveryThatComesEarlyOnItsLastCountGetsANewMessage(t *testing.T) {
	r := newRig(t, time.Hour)
	log, due := r.newLog(), events.Now().Add(4*time.Second)
	r.putInLane(r.retryLane(), log, progress{Attempts: 1, Automatic: 1, Due: due})
	r.start()
	r.redeliver(r.awaitAsleep(r.retryLane()))

	require.Eventually(t, func() bool { return r.requests.Load() > 0 }, patient, often)
	require.False(t, time.Now().Before(due))
	r.awaitIdle()
	require.Equal(t, []string{"2", "delivered"}, r.story(log))
	state, err := r.Broker.Retry.State(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 2, state.LastSeq)
}

func TestAMessageWhoseLastCountACrashTookIsStillAttempted(t *testing.T) {
	r := newRig(t, 100*time.Millisecond)
	log := r.newLog()
	r.putInLane(r.retryLane(), log, progress{Attempts: 1, Automatic: 1, Due: events.Now()})
	old, err := r.Broker.Retry.CreateConsumer(t.Context(), jetstream.ConsumerConfig{
		Durable: r.retryLane().consumer(r.key()), FilterSubject: r.retryLane().subject(r.key()), MaxDeliver: 2, BackOff: []time.Duration{100 * time.Millisecond},
	})
	require.NoError(t, err)
	for range 2 {
		_, err := old.Next()
		require.NoError(t, err)
	}
	r.start()
	r.awaitIdle()
	require.Equal(t, []string{"2", "delivered"}, r.story(log))
}

// A pull that the dispatcher did not make stands in for a delivery that is lost on its way.
func TestADeliveryThatNeverArrivesIsFetchedAgainLongBeforeItsNextWait(t *testing.T) {
	r := newRig(t, time.Hour, time.Hour)
	r.setStatus(events.Paused)
	log := r.newLog()
	r.putInLane(r.retryLane(), log, progress{Attempts: 1, Automatic: 1, Due: events.Now()})
	r.start()
	require.Eventually(t, func() bool {
		lane, err := r.Broker.Retry.Consumer(t.Context(), r.retryLane().consumer(r.key()))
		if err == nil {
			_, err = lane.Next(jetstream.FetchMaxWait(time.Second))
		}
		return err == nil
	}, patient, often)
	r.setStatus(events.Active)
	r.awaitIdle()
	require.Equal(t, []string{"2", "delivered"}, r.story(log))
}

func TestALaneIsStrandedWhenItsConsumerOwesLessThanItsSubject(t *testing.T) {
	info := &jetstream.ConsumerInfo{NumPending: 2, NumAckPending: 1, Delivered: jetstream.SequenceInfo{Consumer: 5}}
	var l lane
	require.False(t, l.isStranded(info, 3, activity{fetched: 5}))
	require.True(t, l.isStranded(info, 4, activity{fetched: 5}))
	require.False(t, l.isStranded(nil, 4, activity{}), "its consumer is being made")
	require.False(t, l.isStranded(info, 3, activity{fetched: 3}), "a delivery may be on its way")
	require.False(t, l.isStranded(info, 3, activity{fetched: 4}), "and so may the next")
	require.True(t, l.isStranded(info, 3, activity{fetched: 4}))
}

func TestALaneWhoseConsumerIsDeletedGoesOn(t *testing.T) {
	r := newRig(t, time.Second)
	log := r.newLog()
	r.putInLane(r.retryLane(), log, progress{Attempts: 1, Automatic: 1, Due: events.Now().Add(3 * time.Second)})
	r.start()
	require.NoError(t, r.Broker.Retry.DeleteConsumer(t.Context(), r.awaitAsleep(r.retryLane()).CachedInfo().Name))
	r.awaitIdle()
	require.Equal(t, []string{"2", "delivered"}, r.story(log))
}

func TestALaneHoldsFewLargePayloadsAndStillSendsThemAll(t *testing.T) {
	r := newRig(t)
	const count, size = 48, 1 << 20
	for range count {
		r.putInLane(queueLane, events.NewLog(r.hook.SchemeID, r.hook.Request("event", "a", strings.Repeat("1", size))), progress{})
	}
	r.gate.Lock()
	open := sync.OnceFunc(r.gate.Unlock)
	defer open()
	r.start()
	require.Eventually(t, func() bool { return r.held(queueLane) >= laneBytes/size/2 }, patient, often)
	require.Never(t, func() bool { return r.held(queueLane) > laneBytes/size }, time.Second, often)
	open()
	r.awaitIdle()
	require.EqualValues(t, count, r.requests.Load())
}
