package events_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hookline/hookline/events"
)

func at(second int) time.Time { return start.Add(time.Duration(second) * time.Second) }

func logFact(second int, data events.Data) events.Fact {
	return events.Fact{ID: uuid.New(), Time: at(second), Scheme: "acme", Subject: logID.String(), Data: data}
}

func requested() events.Fact {
	return logFact(0, &events.DeliveryRequested{Request: events.Request{EventID: "e1", Payload: awkwardPayload}})
}

// attempted names no next attempt if due is 0.
func attempted(second int, successful bool, due int) events.Fact {
	data := &events.DeliveryAttempted{Attempt: events.Attempt{ID: uuid.New(), Number: 1, IsSuccessful: successful, CreatedDate: at(second)}}
	if due != 0 {
		data.NextAttemptDate = at(due)
	}
	return logFact(second, data)
}

func finished(second int, status events.Status) events.Fact {
	return logFact(second, &events.DeliveryFinished{Status: status})
}

func TestALogFollowsItsFacts(t *testing.T) {
	facts := []events.Fact{requested()}
	for _, step := range []struct {
		name           string
		fact           events.Fact
		status         events.Status
		next           *time.Time
		lastSuccessful bool
	}{
		{"a manual retry is asked for", logFact(1, &events.DeliveryRetryRequested{}), events.Pending, nil, false},
		{"an attempt fails", attempted(2, false, 12), events.Retrying, new(at(12)), false},
		{"a manual failure leaves the schedule", attempted(3, false, 0), events.Retrying, new(at(12)), false},
		{"the retry fails", attempted(12, false, 30), events.Retrying, new(at(30)), false},
		{"the policy gives up", finished(30, events.Exhausted), events.Exhausted, nil, false},
		{"a manual success delivers", attempted(40, true, 0), events.Delivered, nil, true},
		{"a later failure does not undo it", attempted(50, false, 0), events.Delivered, nil, false},
		{"nor does deleting the webhook", finished(60, events.Cancelled), events.Delivered, nil, false},
	} {
		facts = append(facts, step.fact)
		log, ok := events.Fold(facts)
		require.True(t, ok)
		require.Equal(t, step.status, log.Status, step.name)
		require.Equal(t, step.status == events.Pending || step.status == events.Retrying, log.InProgress, step.name)
		require.Equal(t, step.next, log.NextAttemptDate, step.name)
		require.Equal(t, step.lastSuccessful, log.IsLastAttemptSuccessful, step.name)
		require.Equal(t, step.fact.Time, log.UpdatedDate, step.name)
		require.Equal(t, start, log.CreatedDate)
		require.Equal(t, awkwardPayload, log.Data)
		require.NotNil(t, log.WebhookAttempts, "JSON must show [], not null")
	}
}

func TestThereIsNoLogWithoutItsRequest(t *testing.T) {
	_, ok := events.Fold([]events.Fact{attempted(1, true, 0), finished(1, events.Delivered)})
	require.False(t, ok)
}

func TestFactsOfNoLogAreIgnored(t *testing.T) {
	log, _ := events.Fold([]events.Fact{requested(), logFact(9, &events.WebhookDeleted{})})
	require.Equal(t, start, log.UpdatedDate)
}

func TestTheFoldIsTheSameUnderAnyOrderAndRepeats(t *testing.T) {
	second := rapid.IntRange(0, 5) // Narrow, so that times collide.
	ending := rapid.SampledFrom([]events.Status{events.Delivered, events.Failed, events.Exhausted, events.Skipped, events.Cancelled})
	check(t, func(t *rapid.T) {
		facts := []events.Fact{requested()}
		attempts := rapid.IntRange(0, 8).Draw(t, "attempts")
		for range attempts {
			facts = append(facts, attempted(second.Draw(t, "began"), second.Draw(t, "luck") == 5, second.Draw(t, "due")))
		}
		for range rapid.IntRange(0, 3).Draw(t, "endings") {
			facts = append(facts, logFact(second.Draw(t, "ended"), &events.DeliveryFinished{Status: ending.Draw(t, "status"), Discarded: rapid.Bool().Draw(t, "discarded")}))
		}
		repeats := rapid.SliceOf(rapid.SampledFrom(facts)).Draw(t, "repeats")

		want, _ := events.Fold(facts)
		got, _ := events.Fold(rapid.Permutation(slices.Concat(facts, repeats)).Draw(t, "order"))
		require.Equal(t, want, got)
		require.Len(t, got.WebhookAttempts, attempts)
		for i, attempt := range got.WebhookAttempts {
			require.Equal(t, i+1, attempt.Number)
		}
	})
}
