package dispatcher

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
)

func TestARetryKeepsItsMessageOnAConsumerThatHasItsPolicy(t *testing.T) {
	schedule := []time.Duration{2 * time.Second, time.Second, time.Hour}
	r := newRig(t, schedule...)
	r.status.Store(500)
	log := r.newLog()
	r.start()
	r.awaitIdle()
	r.record(log)
	require.Eventually(t, func() bool { return len(r.story(log)) == 3 }, patient, often)
	timer := r.awaitAsleep()
	require.Equal(t, 4, timer.Config.MaxDeliver)
	require.Equal(t, schedule, timer.Config.BackOff)
	require.EqualValues(t, 1, timer.Delivered.Stream)
	require.Equal(t, 1, timer.NumRedelivered)
}

func TestWebhooksShareTimersAndSchedulesPastTheBoundShareOne(t *testing.T) {
	r := newRig(t, time.Hour)
	r.status.Store(500)
	r.start()
	fail := func(count int, edit func(int, *registry.Draft)) (logs []events.Fact) {
		for i := range count {
			logs = append(logs, logOf(r.another(func(d *registry.Draft) { edit(i, d) }), "1"))
		}
		r.record(logs...)
		return logs
	}
	asleep := func(count int) func() bool {
		return func() bool {
			left := count
			for _, timer := range r.timers() {
				left -= timer.NumAckPending
			}
			return left == 0
		}
	}
	fail(100, func(i int, d *registry.Draft) { d.Policy.DisableAfter.ConsecutiveFailures = 1000 + i })
	require.Eventually(t, asleep(100), patient, often)
	require.LessOrEqual(t, len(r.timers()), workqueue.Partitions, "policies with one schedule share")

	fail(300, func(i int, d *registry.Draft) { d.Policy = waits(time.Hour + time.Duration(1+i)*time.Second) })
	require.Eventually(t, asleep(400), patient, often)
	require.LessOrEqual(t, len(r.timers()), workqueue.MaxTimers)
	require.True(t, slices.ContainsFunc(r.timers(), func(timer *jetstream.ConsumerInfo) bool { return timer.Config.BackOff == nil }))

	late := fail(20, func(i int, d *registry.Draft) {
		d.Policy = waits(time.Second+time.Duration(i)*time.Millisecond, 100*time.Millisecond)
	})
	r.awaitQueued(400)
	for _, log := range late {
		require.Equal(t, []string{"1", "2", "3", "exhausted"}, r.story(log))
	}
}

// sleepUntil lays out a log that has failed once.
func (r *rig) sleepUntil(due time.Time) events.Fact {
	log := r.newLog()
	r.record(log, r.attempted(log, 1, 500, due))
	return log
}

// redeliver has JetStream deliver a timer's first message again at once, as an early timer would.
func (r *rig) redeliver(timer *jetstream.ConsumerInfo) {
	reply := "$JS.ACK." + broker.RetryStream + "." + timer.Name + ".1.1." + strconv.FormatUint(timer.Delivered.Consumer, 10) + ".0.0"
	require.NoError(r.t, r.Broker.Conn.Publish(reply, []byte("-NAK")))
}

func TestADeliveryThatComesEarlyOnItsLastCountGetsANewMessage(t *testing.T) {
	r := newRig(t, time.Hour)
	r.sleepUntil(events.Now().Add(time.Hour))
	r.start()
	r.redeliver(r.awaitAsleep())
	require.Eventually(t, func() bool {
		state, err := r.Broker.Retry.State(t.Context())
		return err == nil && state.FirstSeq == 2 && state.Msgs == 1
	}, patient, often)
	r.awaitAsleep()
	require.Zero(t, r.arrived.Load())
}

func TestAMessageWhoseLastCountACrashTookIsStillAttempted(t *testing.T) {
	r := newRig(t, 100*time.Millisecond)
	log := r.sleepUntil(events.Now().Add(time.Second))
	r.gate.Lock()
	crash, _ := r.start()
	require.Eventually(t, func() bool { return r.arrived.Load() == 1 }, patient, often)
	crash(broker.ErrLeadLost)
	r.gate.Unlock()
	r.start()
	r.awaitIdle()
	require.Equal(t, []string{"1", "2", "delivered"}, r.story(log))
}

// A pull that the dispatcher did not make stands in for a delivery that is lost on its way.
func TestADeliveryThatNeverArrivesIsFetchedAgainLongBeforeItsNextWait(t *testing.T) {
	r := newRig(t, time.Hour, time.Hour, time.Hour, time.Hour, time.Hour, time.Hour)
	r.sleepUntil(events.Now().Add(time.Hour))
	r.start()
	timer := r.awaitAsleep()
	thief, err := r.Broker.Retry.Consumer(t.Context(), timer.Name)
	require.NoError(t, err)
	stolen, err := thief.Fetch(1, jetstream.FetchMaxWait(patient))
	require.NoError(t, err)
	for taken := false; !taken; { // The two pulls take turns.
		r.redeliver(timer)
		select {
		case <-stolen.Messages():
			taken = true
		case <-time.After(time.Second):
		}
	}
	require.Eventually(t, func() bool { return r.awaitAsleep().Name != timer.Name }, patient, often)
}

func TestATimerWhoseConsumerIsDeletedGoesOn(t *testing.T) {
	r := newRig(t, time.Hour)
	r.sleepUntil(events.Now().Add(time.Hour))
	r.start()
	timer := r.awaitAsleep()
	require.NoError(t, r.Broker.Retry.DeleteConsumer(t.Context(), timer.Name))
	require.NotEqual(t, timer.Name, r.awaitAsleep().Name)
}
