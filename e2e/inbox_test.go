package e2e_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/destination/destinationtest"
	"github.com/hookline/hookline/policy"
)

const inboxPassword = "the-receivers-password"

// inbox is a real receiver of one kind. It takes nothing until it is opened.
type inbox struct {
	url    string
	oauth2 *events.OAuth2
	// Until then, policy gives a log up after so many attempts, which have this failure.
	policy   object
	attempts int
	failure  policy.FailureReason
	// success is part of a successful attempt's reason phrase, and contract part of the webhook's contract.
	success, contract string

	open func()
	// take waits for the next messages, and acknowledges them if that is the receiver's part.
	take func(c *harness.Client, hook harness.Webhook, count int) []arrival
}

type arrival struct{ logID, body string }

// pushed is an inbox that is sent its messages. next reports whether there is another.
func pushed(t *testing.T, url string, next func() (arrival, bool)) inbox {
	return inbox{url: url, policy: waits("100ms"), attempts: 2, take: func(_ *harness.Client, _ harness.Webhook, count int) (all []arrival) {
		for len(all) < count {
			harness.Until(t, "a message", func() bool {
				m, ok := next()
				if ok {
					all = append(all, m)
				}
				return ok
			})
		}
		return all
	}}
}

// webInbox answers 200 to the requests that accepts lets in.
func webInbox(t *testing.T, accepts func(harness.Request) bool) inbox {
	arrivals := make(chan arrival, 100)
	r := harness.NewReceiver(t, func(w http.ResponseWriter, r harness.Request) {
		if accepts(r) {
			arrivals <- arrival{r.ID(), r.Body}
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	in := pushed(t, r.URL, func() (arrival, bool) {
		if len(arrivals) == 0 {
			return arrival{}, false
		}
		return <-arrivals, true
	})
	in.success = "OK"
	return in
}

func httpInbox(t *testing.T) inbox {
	var open atomic.Bool
	in := webInbox(t, func(harness.Request) bool { return open.Load() })
	in.failure, in.contract, in.open = policy.FailureStatus, `"method": "POST"`, func() { open.Store(true) }
	return in
}

func oauth2Inbox(t *testing.T) inbox {
	var open atomic.Bool
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, secret, _ := r.BasicAuth(); open.Load() && secret == inboxPassword {
			_, _ = io.WriteString(w, `{"access_token": "good"}`)
		} else {
			http.Error(w, "no client has the secret "+secret, http.StatusUnauthorized)
		}
	}))
	t.Cleanup(issuer.Close)
	in := webInbox(t, func(r harness.Request) bool { return r.Header.Get("Authorization") == "Bearer good" })
	in.oauth2 = &events.OAuth2{TokenURL: issuer.URL, ClientID: "shop", ClientSecret: inboxPassword}
	in.failure, in.contract, in.open = policy.FailureToken, "Bearer", func() { open.Store(true) }
	return in
}

// startGuardedNATS returns the URL of a server that wants credentials, with those.
func startGuardedNATS(t *testing.T) string {
	server := harness.StartNATS(t, "authorization { user: shop, password: "+inboxPassword+", timeout: 120 }")
	return strings.Replace(server.URL, "//", "//shop:"+inboxPassword+"@", 1)
}

func natsInbox(t *testing.T, server string) inbox {
	var stream jetstream.Stream
	var read uint64
	in := pushed(t, server+"/orders", func() (arrival, bool) {
		m, err := stream.GetMsg(t.Context(), read+1)
		if err != nil {
			return arrival{}, false
		}
		read++
		return arrival{m.Header.Get("webhook-id"), string(m.Data)}, true
	})
	in.failure, in.success, in.contract = policy.FailureUnrouted, "Stored in orders at 1", "a stream has stored it"
	in.open = func() {
		_, js := harness.Connect(t, server)
		var err error
		stream, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "orders"})
		require.NoError(t, err)
	}
	return in
}

func amqpInbox(t *testing.T, broker *destinationtest.Rabbit) inbox {
	channel := broker.Connect(t)
	in := pushed(t, "amqp://shop:"+inboxPassword+"@"+broker.Address+"/orders?routingKey=created", func() (arrival, bool) {
		m, ok, err := channel.Get("created", true)
		require.NoError(t, err)
		return arrival{m.MessageId, string(m.Body)}, ok
	})
	in.failure, in.success, in.contract = policy.FailureUnrouted, "Confirmed by the broker", "confirm"
	in.open = func() {
		_, err := channel.QueueDeclare("created", true, false, false, false, nil)
		require.NoError(t, err)
	}
	return in
}

// pollInbox fails by letting a message expire.
func pollInbox(t *testing.T) inbox {
	return inbox{
		url: events.PollURL, policy: object{"schedule": []string{"100ms"}, "window": "200ms"}, attempts: 1, failure: policy.FailureTimeout,
		success: "Acknowledged by the poller", contract: "Nothing is sent to you", open: func() {},
		take: func(c *harness.Client, hook harness.Webhook, count int) (all []arrival) {
			for len(all) < count {
				var page client.PollPage
				c.Must(http.StatusOK, "GET", hook.Path()+"/Poll?wait=1m&pageSize="+strconv.Itoa(count-len(all)), nil, &page)
				require.NotEmpty(t, page.Messages)
				for _, m := range page.Messages {
					all = append(all, arrival{m.ID.String(), m.Data})
				}
				c.Must(http.StatusOK, "GET", hook.Path()+"/Poll?cursor="+page.Cursor, nil, nil)
			}
			return all
		},
	}
}
