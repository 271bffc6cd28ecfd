package chaos_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
)

var retryPolicy = harness.Object{"schedule": []string{"500ms", "1s", "1s", "2s"}, "jitter": 0.1, "onExhausted": "deadLetter"}

// addWebhooks returns the ids of the paused ones.
func (w *world) addWebhooks(y *tally) (pausedOnes []uuid.UUID) {
	var calls []call
	add := func(url string, id uuid.UUID, fields harness.Object) {
		maps.Copy(fields, harness.Object{"id": id, "url": url, "secret": harness.Secret, "policy": retryPolicy, "email": "owner@example.com"})
		calls = append(calls, call{"POST", "/api/Webhook", fields})
	}
	url := y.receiver(w.t, steady)
	for lane := range workqueue.Partitions {
		add(url, idIn(lane), harness.Object{"filter": fmt.Sprint("data.lane == ", lane)})
	}
	for _, kind := range otherKinds {
		url := y.receiver(w.t, kind)
		for i := range webhooksEach() {
			id, fields := uuid.New(), harness.Object{"eventTypes": []string{fmt.Sprint(kind, ".", i)}, "ordered": kind == ordered}
			switch kind {
			case limited:
				fields["rateLimit"] = 4
			case narrow:
				fields["maxConcurrency"] = 1
			case paused:
				fields["status"], pausedOnes = events.Paused, append(pausedOnes, id)
			}
			add(url, id, fields)
		}
	}
	w.insist(calls)
	return pausedOnes
}

func idIn(partition int) uuid.UUID {
	for {
		if id := uuid.New(); workqueue.PartitionOf(registry.WebhookKey{Scheme: "default", ID: id}) == partition {
			return id
		}
	}
}

func (w *world) setStatus(status events.WebhookStatus, ids ...uuid.UUID) {
	var calls []call
	for _, id := range ids {
		calls = append(calls, call{"PATCH", "/api/Webhook/" + id.String(), harness.Object{"status": status}})
	}
	w.insist(calls)
}

// call is a request to the API that is safe to repeat.
type call struct {
	method, path string
	body         harness.Object
}

// insist makes many calls at once, and each again while it fails, since a stream may be electing a leader.
func (w *world) insist(calls []call) {
	var calling errgroup.Group
	calling.SetLimit(32)
	for _, c := range calls {
		calling.Go(func() error {
			for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
				answer, err := w.api().Try(c.method, c.path, c.body)
				if answer.Status/100 == 2 || (c.method == "POST" && answer.Status == http.StatusConflict) {
					return nil
				} else if time.Since(began) > harness.Patience || answer.Status/100 == 4 {
					return errors.Join(fmt.Errorf("%s %s: %d %s", c.method, c.path, answer.Status, answer.Body), err)
				}
			}
		})
	}
	require.NoError(w.t, calling.Wait())
}
