package dispatcher

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
)

// bothWays runs a test on a replay of the whole record, and on one from a checkpoint.
func bothWays(t *testing.T, test func(*testing.T, *rig), schedule ...time.Duration) {
	t.Parallel()
	t.Run("whole", func(t *testing.T) { test(t, newRig(t, schedule...)) })
	t.Run("from a checkpoint", func(t *testing.T) {
		r := newRig(t, schedule...)
		stop, _ := r.start()
		r.awaitIdle()
		stop(nil)
		test(t, r)
	})
}

func TestALastAttemptThatACrashLeftWithoutAnEndingIsNotRepeated(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		delivered, exhausted := r.newLog(), r.newLog()
		r.record(delivered, exhausted, r.attempted(delivered, 1, 200, time.Time{}), r.attempted(exhausted, 1, 500, time.Time{}))
		r.start()
		r.awaitIdle()
		require.Equal(t, []string{"1", "delivered"}, r.story(delivered))
		require.Equal(t, []string{"1", "exhausted"}, r.story(exhausted))
		require.Zero(t, r.requests.Load())
		letters, err := r.Broker.Dead.State(t.Context())
		require.NoError(t, err)
		require.EqualValues(t, 1, letters.Msgs)
	})
}

func TestAFailureThatACrashKeptFromTheQueueWaitsItsTime(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		log, due := r.newLog(), events.Now().Add(2*time.Second)
		r.record(log, r.attempted(log, 1, 500, due))
		r.start()
		require.Eventually(t, func() bool { return r.requests.Load() > 0 }, patient, often)
		require.False(t, time.Now().Before(due))
		r.awaitIdle()
		require.Equal(t, []string{"1", "2", "delivered"}, r.story(log))
	}, time.Second)
}

func TestAManualRetryThatWasRecordedIsNotRepeated(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		log := r.newLog()
		retry, answer := r.retryOf(log, 1, events.Exhausted), r.attempted(log, 2, 500, time.Time{})
		data := answer.Data.(*events.DeliveryAttempted)
		data.Attempt.Trigger, data.RequestID = events.Manual, retry.ID
		r.record(retry, answer)
		r.start()
		r.awaitIdle()
		require.Zero(t, r.requests.Load())
	})
}

func TestAManualRetryThatWasDroppedDoesNotComeBack(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		r.record(r.retryOf(r.newLog(), 1, events.Exhausted))
		r.setStatus(events.Disabled)
		r.setStatus(events.Active)
		r.start()
		r.awaitIdle()
		require.Zero(t, r.requests.Load())
	})
}

func TestARequestThatIsStoredTwiceIsDeliveredOnce(t *testing.T) {
	bothWays(t, func(t *testing.T, r *rig) {
		log := r.newLog()
		r.record(log, log)
		r.start()
		r.awaitIdle()
		r.record(log)
		r.awaitIdle()
		require.Equal(t, []string{"1", "delivered"}, r.story(log))
	})
}

func TestOutcomesPastTheCheckpointReachTheDeliveriesInTheQueue(t *testing.T) {
	r := newRig(t, time.Hour, time.Hour)
	r.setStatus(events.Paused)
	delivered, failed := r.newLog(), r.newLog()
	r.record(delivered, failed)
	stop, _ := r.start()
	r.awaitQueued(2)
	stop(nil)
	r.record(r.attempted(delivered, 1, 200, time.Time{}), r.attempted(failed, 1, 500, events.Now().Add(time.Hour)))

	// A pause can outlast many runs, and their replays.
	stop, _ = r.start()
	r.awaitQueued(2)
	stop(nil)
	r.setStatus(events.Active)
	r.start()
	r.awaitAsleep()
	r.awaitQueued(1)
	require.Equal(t, []string{"1", "delivered"}, r.story(delivered))
	require.Zero(t, r.requests.Load())
}

func TestCarriedLogsKeepTheirEndsAndTheirOrder(t *testing.T) {
	r := newRig(t)
	r.change(func(d *registry.Draft) { d.Ordered = true })
	var got []string
	r.answer = func(_, body string) int {
		got = append(got, body)
		return 200
	}
	ended := logOf(r.hook, "0")
	r.record(logOf(r.hook, "3"), events.New(ended.Scheme, ended.Subject, &events.DeliveryFinished{Status: events.Skipped}))
	for i, log := range []events.Fact{ended, logOf(r.hook, "2"), logOf(r.hook, "1")} {
		copied, err := broker.FactMsg(log)
		require.NoError(t, err)
		copied.Subject, copied.Header = events.CarriedSubject(log.Scheme, log.ID), nats.Header{events.HeaderCarriedFrom: {strconv.Itoa(3 - i)}}
		_, err = r.Broker.Log.Write(t.Context(), copied)
		require.NoError(t, err)
	}
	r.start()
	r.awaitIdle()
	require.EqualValues(t, 3, r.requests.Load())
	require.Equal(t, []string{"1", "2", "3"}, got)
}

func TestAnAttemptInFlightStaysAheadOfItsBacklog(t *testing.T) {
	r := newRig(t)
	r.change(func(d *registry.Draft) { d.Ordered = true })
	bodies := make(chan string, 10)
	r.answer = func(_, body string) int {
		bodies <- body
		return 200
	}
	crash, _ := r.start()
	r.awaitIdle()
	r.gate.Lock()
	r.record(logOf(r.hook, "0"), logOf(r.hook, "1"), logOf(r.hook, "2"))
	require.Eventually(t, func() bool {
		state, err := r.Broker.Retry.State(t.Context())
		return err == nil && state.Msgs == 2 && r.arrived.Load() == 1
	}, patient, often)
	crash(broker.ErrLeadLost)
	r.gate.Unlock()
	require.Equal(t, "0", <-bodies)

	r.start()
	r.awaitIdle()
	require.Equal(t, []string{"0", "1", "2"}, []string{<-bodies, <-bodies, <-bodies})
}

// takeOver opens one partition as its next owner would.
func (r *rig) takeOver() *workqueue.Recovery {
	ctx := r.t.Context()
	recovery, err := workqueue.New(ctx, workqueue.Config{Broker: r.Broker, Registry: r.Registry}).Open(ctx, map[int]context.Context{0: ctx})
	require.NoError(r.t, err)
	return recovery
}

func TestAStartWithNothingToReplayKeepsItsMark(t *testing.T) {
	r := newRig(t)
	for range 2 {
		stop, _ := r.start()
		r.awaitIdle()
		time.Sleep(checkpointInterval)
		stop(nil)
	}
	recovery := r.takeOver()
	require.Equal(t, recovery.After, recovery.Newest.Position)
}

func TestAnOwnerThatWasReplacedStops(t *testing.T) {
	r := newRig(t)
	_, ended := r.start()
	r.awaitIdle()
	r.takeOver()
	r.setStatus(events.Paused) // Any fact moves the checkpoint on.
	require.ErrorIs(t, <-ended, workqueue.ErrFenced)
}

func TestCrashesAndStopsLoseNothingAndKeepOrderAndCounts(t *testing.T) {
	r := newRig(t, 100*time.Millisecond, 200*time.Millisecond)
	const each = 150
	var mu sync.Mutex
	got := map[string][]int{}
	r.answer = func(path, body string) int {
		n, _ := strconv.Atoi(body)
		mu.Lock()
		defer mu.Unlock()
		got[path] = append(got[path], n)
		if n%25 == 7 { // These use up their attempts.
			return 500
		}
		return 200
	}
	hooks := map[string]*registry.Webhook{}
	for path, edit := range map[string]func(*registry.Draft){
		"/plain": func(*registry.Draft) {}, "/ordered": func(d *registry.Draft) { d.Ordered = true },
		"/narrow": func(d *registry.Draft) { d.MaxConcurrency = 1 }, "/limited": func(d *registry.Draft) { d.RateLimit = 40 },
	} {
		hooks[path] = r.another(func(d *registry.Draft) { d.URL += path; edit(d) })
	}
	random, logs := rand.New(rand.NewPCG(1, 0)), map[string]int{}
	for n := 0; n < each; {
		stop, _ := r.start()
		for range 3 {
			var facts []events.Fact
			for end := n + 5; n < end; n++ {
				for _, hook := range hooks {
					facts = append(facts, logOf(hook, strconv.Itoa(n)))
					logs[facts[len(facts)-1].Subject] = n
				}
			}
			r.record(facts...)
			time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
		}
		stop([]error{nil, broker.ErrLeadLost, broker.ErrLeadLost}[random.IntN(3)])
		if random.IntN(5) == 0 {
			require.NoError(t, r.Broker.Retry.Purge(t.Context()))
		}
	}
	r.start()
	r.awaitIdle()

	stories := r.stories()
	for log, n := range logs {
		// An outcome that was on its way can land after the next run has read the record, and is then made once more.
		story := slices.Compact(slices.Sorted(slices.Values(stories[log])))
		if n%25 == 7 {
			require.Equal(t, []string{"1", "2", "3", "exhausted"}, story)
		} else {
			require.Equal(t, []string{"1", "delivered"}, story)
		}
	}
	mu.Lock()
	defer mu.Unlock()
	require.Len(t, slices.Compact(got["/ordered"]), each, "a repeat may only follow its own first copy")
}

// A replica that is behind hands out such a message. Here it is removed while the dispatcher holds it.
func TestAnEarlierOwnersMessageThatTheLeaderLacksIsNotSent(t *testing.T) {
	t.Parallel()
	r := rigOn(t, brokertest.Connect(t, brokertest.Server(t, server.Options{})))
	r.change(func(d *registry.Draft) { d.Status, d.MaxConcurrency = events.Paused, 1 })
	first, removed, last := r.newLog(), r.newLog(), r.newLog()
	r.record(first, removed, last)
	stop, _ := r.start()
	r.awaitQueued(3)
	stop(nil)

	r.gate.Lock()
	r.setStatus(events.Active)
	r.start()
	require.Eventually(t, func() bool { return r.arrived.Load() == 1 }, patient, often)
	time.Sleep(10 * often) // For the next to be read ahead. The test passes without.
	err := r.Broker.Retry.DeleteMsg(t.Context(), 2)
	r.gate.Unlock()
	require.NoError(t, err)
	r.awaitIdle()
	require.Equal(t, []string{"1", "delivered"}, r.story(last))
	require.Empty(t, r.story(removed))
}
