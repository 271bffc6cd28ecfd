package client_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

func TestAWalkMeetsEachLogOnceWhileMoreArrive(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.subscribe(t, new(inbox), client.WebhookInput{})
	_, err := r.PublishBatch(ctx, numbered("e-", 7))
	require.NoError(t, err)
	r.awaitLogs(t, "", 7)

	var met []string
	for log, err := range r.Logs(ctx, client.Query{PageSize: 3}) {
		require.NoError(t, err)
		if met = append(met, log.EventID); len(met) == 1 {
			_, err = r.PublishBatch(ctx, numbered("later-", 2))
			require.NoError(t, err)
			r.awaitLogs(t, "", 9)
		}
	}
	assert.ElementsMatch(t, []string{"e-0", "e-1", "e-2", "e-3", "e-4", "e-5", "e-6"}, met)

	var failures []error
	for _, err := range r.Logs(ctx, client.Query{Filters: "nothing==1"}) {
		failures = append(failures, err)
	}
	require.Len(t, failures, 1)
	assert.Equal(t, http.StatusBadRequest, client.StatusOf(failures[0]))
}

func TestRetryAndRecover(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	var mended atomic.Bool
	hook := r.subscribe(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !mended.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
	}), client.WebhookInput{})
	_, err := r.PublishBatch(ctx, numbered("e-", 3))
	require.NoError(t, err)
	failed := r.awaitLogs(t, "status==exhausted", 3)[0]

	mended.Store(true)
	n, err := r.Retry(ctx, failed.ID)
	require.NoError(t, err)
	assert.Equal(t, 1, n)
	assert.Equal(t, events.Manual, r.awaitLogs(t, "status==delivered", 1)[0].WebhookAttempts[1].Trigger)
	then, err := r.LogAsOf(ctx, failed.ID, failed.UpdatedDate)
	require.NoError(t, err)
	assert.Equal(t, events.Exhausted, then.Status)

	n, err = r.Recover(ctx, hook.ID, client.Recovery{Since: time.Now().Add(-time.Hour)})
	require.NoError(t, err)
	assert.Equal(t, 2, n)
	r.awaitLogs(t, "status==delivered", 3)
}
