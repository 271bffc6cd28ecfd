package operations_test

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views/viewstest"
)

func TestASchemesLimitsHoldAcrossCopiesAndDropNothing(t *testing.T) {
	t.Parallel()
	natsURL := harness.StartNATS(t, "").URL
	external, database := harness.Flag("nats-url", natsURL), harness.Flag("database-url", viewstest.PostgresURL(t))
	copies := []*harness.Server{harness.Start(t, external, database), harness.Start(t, external, database)}
	_, js := harness.Connect(t, natsURL)

	const published = 10
	for limit, c := range map[string]struct {
		value  float64
		passes int
	}{"eventsPerSecond": {0.0001, 1}, "backlog": {3, 3}} {
		t.Run(limit, func(t *testing.T) {
			owner := copies[0].NewScheme(t)
			receiver := harness.NewReceiver(t, harness.Statuses(200))
			hook := owner.AddWebhook(receiver.URL, harness.Object{"status": "paused", "ordered": true})
			setLimits := func(value float64) {
				owner.Must(http.StatusOK, "PATCH", "/api/Scheme/"+owner.Scheme, harness.Object{"limits": harness.Object{limit: value, "webhooks": 1}}, nil)
			}
			setLimits(c.value)
			for _, s := range copies {
				harness.Until(t, "each copy to know the limits", func() bool {
					var scheme events.Scheme
					answer, err := s.Try("GET", "/api/Scheme/"+owner.Scheme, nil)
					return err == nil && json.Unmarshal(answer.Body, &scheme) == nil && scheme.Limits.Webhooks != nil
				})
			}

			var want []string
			for n := range published {
				want = append(want, strconv.Itoa(n))
				_, err := js.Publish(t.Context(), events.PublishSubject(owner.Scheme, "n"), []byte(want[n]))
				require.NoError(t, err)
			}
			harness.Until(t, "the events past the limit to wait", func() bool {
				var backlogs []struct{ Waiting int }
				owner.Must(http.StatusOK, "GET", "/api/Backlog/Event", nil, &backlogs)
				return len(backlogs) == 1 && backlogs[0].Waiting == published-c.passes
			})
			owner.AwaitLogs(c.passes, "")
			for _, s := range copies {
				other := s.In(owner.Scheme)
				harness.Until(t, "each copy to refuse events, and name the limit", func() bool {
					answer, err := other.Try("POST", "/api/Event", harness.Object{"type": "n", "data": len(want)})
					require.NoError(t, err)
					if answer.Status == http.StatusAccepted { // This copy has not heard yet.
						want = append(want, strconv.Itoa(len(want)))
					}
					return answer.Status == http.StatusTooManyRequests && strings.Contains(string(answer.Body), limit)
				})
				other.Must(http.StatusBadRequest, "POST", "/api/Webhook", harness.Object{"url": receiver.URL}, nil)
			}
			require.Equal(t, c.passes, owner.Count(""))

			setLimits(0)
			owner.Change(hook, harness.Object{"status": "active"})
			require.Equal(t, want, bodies(receiver.Await(len(want))))
		})
	}
}
