package dispatcher

import (
	"net/http"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

// A second copy of a request is what a lost acknowledgment looks like.
func TestARequestThatComesAgainIsNotSentAgain(t *testing.T) {
	r := newRig(t, time.Hour)
	r.start()
	delivered, failing := r.newLog(), r.newLog()
	retry := events.New(delivered.Scheme, delivered.Subject, &events.DeliveryRetryRequested{
		Request: r.hook.Request("event", "a", "1"), Attempts: 1, Status: events.Delivered,
	})
	for _, fact := range []events.Fact{delivered, delivered, retry, retry} {
		r.record(fact)
		r.awaitIdle()
	}
	require.Equal(t, []string{"1", "delivered", "2"}, r.story(delivered))

	r.status.Store(http.StatusInternalServerError)
	for range 2 {
		r.record(failing)
		require.Eventually(t, r.sharedIsIdle, patient, often)
	}
	require.Equal(t, []string{"1"}, r.story(failing))
}

func TestOnlyTheLatestLogsAreRemembered(t *testing.T) {
	var r recent
	first := uuid.New()
	r.remember(first, progress{Ended: true}, nil)
	for _, remembered := range []bool{true, false} {
		for range recentLogs {
			r.remember(uuid.New(), progress{Ended: true}, nil)
		}
		require.Equal(t, remembered, r.recall(first).Ended)
	}
}
