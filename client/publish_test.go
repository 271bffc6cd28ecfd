package client_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
)

func numbered(prefix string, n int) (batch []client.Event) {
	for i := range n {
		batch = append(batch, client.Event{ID: fmt.Sprint(prefix, i), Type: "bulk", Data: fmt.Append(nil, i)})
	}
	return batch
}

// unmatchedUpTo returns the ids of the events that no webhook took, in the record's order.
func (r rig) unmatchedUpTo(t *testing.T, last string) (ids []string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for fact, err := range r.Facts(ctx, client.FactQuery{Follow: true}) {
		require.NoError(t, err)
		if _, ok := fact.Data.(*events.EventUnmatched); ok {
			if ids = append(ids, fact.Subject); fact.Subject == last {
				break
			}
		}
	}
	return ids
}

func TestBothPublishers(t *testing.T) {
	for _, way := range []string{"REST", "NATS"} {
		t.Run(way, func(t *testing.T) {
			r, ctx := newRig(t), t.Context()
			overNATS, err := client.NewNATSPublisher(r.connect(t), client.NATSConfig{Scheme: "Default"})
			require.NoError(t, err)
			var publisher, other client.Publisher = r.Client, overNATS
			if way == "NATS" {
				publisher, other = other, publisher
			}
			var got inbox
			r.subscribe(t, &got, client.WebhookInput{EventTypes: []string{"order.*"}})

			const payload = "{\"b\":  1.50,\n \"a\": \"<Zoë>\\u00e9\", \"a\": 12345678901234567890}"
			receipt, err := publisher.Publish(ctx, client.Event{Type: "order.created", Data: []byte(payload)})
			require.NoError(t, err)
			assert.Equal(t, payload, got.await(t, receipt.ID))

			again, err := other.Publish(ctx, client.Event{ID: receipt.ID, Type: "order.created", Data: []byte("{}")})
			require.NoError(t, err)
			assert.True(t, again.Duplicate, "both ways share their ids")

			_, err = publisher.PublishBatch(ctx, append(numbered("refused-", 9), client.Event{Type: "a", Data: []byte("{")}))
			require.ErrorContains(t, err, "[9].data: the payload is not JSON")

			// The second part of the batch holds duplicates, of an earlier event and of its own.
			batch := numbered("e-", client.MaxBatch+10)
			receipts, err := publisher.PublishBatch(ctx, append(batch, batch[0], batch[client.MaxBatch]))
			require.NoError(t, err)
			var want []client.Receipt
			var ids []string
			for _, event := range batch {
				want, ids = append(want, client.Receipt{ID: event.ID}), append(ids, event.ID)
			}
			assert.Equal(t, append(want, client.Receipt{ID: "e-0", Duplicate: true}, client.Receipt{ID: "e-1000", Duplicate: true}), receipts)
			assert.Equal(t, ids, r.unmatchedUpTo(t, "e-1009"))

			var narrowed inbox
			r.subscribe(t, &narrowed, client.WebhookInput{Channels: []string{"zoë 7"}})
			_, err = publisher.Publish(ctx, client.Event{ID: "shared", Type: "a", Data: []byte("1"), Channels: []string{"eu", " zoë 7"}})
			require.NoError(t, err)
			assert.Equal(t, "1", narrowed.await(t, "shared"))
			_, err = publisher.Publish(ctx, client.Event{Type: "a", Data: []byte("1"), Channels: []string{"a,b"}})
			require.ErrorContains(t, err, "channels: the channel")
		})
	}
}

// through returns a client whose requests pass a proxy.
func (r rig) through(t *testing.T, proxy func(w http.ResponseWriter, r *http.Request, server http.Handler)) *client.Client {
	target, err := url.Parse(r.server.URL)
	require.NoError(t, err)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { proxy(w, r, httputil.NewSingleHostReverseProxy(target)) }))
	t.Cleanup(web.Close)
	api, err := client.New(client.Config{URL: web.URL, Token: r.server.Credentials.AdminToken, PublishAttempts: 3})
	require.NoError(t, err)
	return api
}

func TestALostAnswerMakesNoSecondEvent(t *testing.T) {
	r := newRig(t)
	var calls atomic.Int32
	api := r.through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if calls.Add(1) == 1 {
			server.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		server.ServeHTTP(w, r)
	})
	receipt, err := api.Publish(t.Context(), client.Event{Type: "a", Data: []byte("1")})
	require.NoError(t, err)
	assert.True(t, receipt.Duplicate)
	_, err = api.Publish(t.Context(), client.Event{ID: "last", Type: "a", Data: []byte("1")})
	require.NoError(t, err)
	assert.Equal(t, []string{receipt.ID, "last"}, r.unmatchedUpTo(t, "last"))
}

func TestOnlyWhatMayPassIsTriedAgain(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct {
		status     int
		retryAfter string
		calls      int32
	}{{503, "", 3}, {429, "0", 3}, {429, "3600", 1}, {401, "", 1}} {
		var calls atomic.Int32
		api := r.through(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			calls.Add(1)
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
		})
		_, err := api.Publish(t.Context(), client.Event{Type: "a", Data: []byte("1")})
		assert.Equal(t, c.status, client.StatusOf(err))
		assert.Equal(t, c.calls, calls.Load(), "%v", c)
	}
}

func TestAFailedBatchSaysHowFarItGot(t *testing.T) {
	r := newRig(t)
	batch := append(numbered("e-", client.MaxBatch+1), client.Event{Type: "a", Data: []byte(`"` + strings.Repeat("x", 1<<20) + `"`)})
	receipts, err := r.PublishBatch(t.Context(), batch)
	require.ErrorContains(t, err, "begins with event 1000: [1].data")
	assert.Len(t, receipts, client.MaxBatch)
}
