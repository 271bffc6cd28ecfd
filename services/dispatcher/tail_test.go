package dispatcher

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

func TestALastAttemptThatACrashLeftWithoutAnEndingIsNotRepeated(t *testing.T) {
	r := newRig(t)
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
}

func TestAFailureThatACrashKeptFromItsLaneWaitsItsTime(t *testing.T) {
	r := newRig(t, time.Second)
	log, due := r.newLog(), events.Now().Add(2*time.Second)
	r.record(log, r.attempted(log, 1, 500, due))
	r.start()
	require.Eventually(t, func() bool { return r.requests.Load() > 0 }, patient, often)
	require.False(t, time.Now().Before(due))
	r.awaitIdle()
	require.Equal(t, []string{"1", "2", "delivered"}, r.story(log))
}

func TestAManualRetryThatWasRecordedIsNotRepeated(t *testing.T) {
	r := newRig(t)
	log := r.newLog()
	retry := events.New(log.Scheme, log.Subject, &events.DeliveryRetryRequested{Request: r.hook.Request("event", "a", "1"), Attempts: 1, Status: events.Exhausted})
	answer := r.attempted(log, 2, 500, time.Time{})
	data := answer.Data.(*events.DeliveryAttempted)
	data.Attempt.Trigger, data.RequestID = events.Manual, retry.ID
	r.record(retry, answer)
	r.start()
	r.awaitIdle()
	require.Zero(t, r.requests.Load())
}

func TestTheTailOfARunThatCrashedSoonIsReadAgain(t *testing.T) {
	r := newRig(t)
	early, late := r.newLog(), r.newLog()
	knows := func(log events.Fact) (*ledger, bool) {
		l, err := openLedger(t.Context(), r.Broker)
		require.NoError(t, err)
		return l, l.tail.last[log.ID] != nil
	}
	r.record(r.attempted(early, 1, 200, time.Time{}))
	_, known := knows(early)
	require.True(t, known)

	time.Sleep(tailLength + 100*time.Millisecond)
	r.record(r.attempted(late, 1, 200, time.Time{}))
	second, known := knows(early)
	require.True(t, known)

	require.NoError(t, second.forget(t.Context()))
	third, known := knows(early)
	require.False(t, known, "a run that lasted has met all that the crash left")
	require.Contains(t, third.tail.last, late.ID)
}

func TestTheTailLeavesOutOldEndingsWithoutAttempts(t *testing.T) {
	r := newRig(t)
	skip := func() events.Fact {
		return events.New(r.hook.SchemeID, r.newLog().Subject, &events.DeliveryFinished{Status: events.Skipped})
	}
	r.record(r.attempted(r.newLog(), 1, 410, time.Time{}), skip(), skip())
	time.Sleep(tailLength + 100*time.Millisecond)
	r.record(skip())
	read, err := readTail(t.Context(), r.Broker)
	require.NoError(t, err)
	require.Len(t, read.logs, 1, "a disabled webhook can have millions")
}

func TestBothCopiesOfAMoveThatACrashCutMakeOneAttempt(t *testing.T) {
	r := newRig(t, time.Hour)
	log := r.newLog()
	retry := events.New(log.Scheme, r.newLog().Subject, &events.DeliveryRetryRequested{Request: r.hook.Request("event", "a", "1"), Status: events.Exhausted})
	r.record(log, retry)
	r.putInLane(queueLane, log, progress{})
	r.putInLane(manualLane, retry, progress{})
	// The killed process held both, so they come again only after the lanes' copies have ended.
	shared, err := r.Broker.Log.CreateConsumer(t.Context(), sharedConfig())
	require.NoError(t, err)
	held, err := shared.Fetch(2)
	require.NoError(t, err)
	for range held.Messages() {
		require.NoError(t, held.Error())
	}

	r.start()
	r.awaitIdle()
	require.Equal(t, []string{"1", "delivered"}, r.story(log))
	require.EqualValues(t, 2, r.requests.Load())
}

func TestWhatTheTailKnowsGoesIntoTheLane(t *testing.T) {
	r := newRig(t, time.Hour)
	r.setStatus(events.Paused)
	log, due := r.newLog(), events.Now().Add(time.Hour)
	r.record(log, r.attempted(log, 1, 500, due))
	r.start()
	require.Eventually(t, r.sharedIsIdle, patient, often)

	moved, err := r.Broker.Retry.GetLastMsgForSubject(t.Context(), queueLane.subject(r.key()))
	require.NoError(t, err)
	known, err := decodeProgress([]byte(moved.Header.Get(progressHeader)))
	require.NoError(t, err, "a pause can outlast many runs, and their tails")
	require.Equal(t, due, known.Due)
}
