package compat_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/certs/certstest"
)

// The data dirs have these from 0.2.4 on.
const (
	polledWebhook  = "/api/Webhook/uid:polled"
	clientSecret   = "a-client-secret-of-no-value"
	brokerPassword = "a-broker-password-of-no-value"
)

// startStream runs a customer's NATS server, and returns its address.
func startStream(t *testing.T) string {
	server := harness.StartNATS(t, "authorization { user: shop, password: "+brokerPassword+", timeout: 120 }")
	address := strings.TrimPrefix(server.URL, "nats://")
	_, js := harness.Connect(t, "nats://shop:"+brokerPassword+"@"+address)
	_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "stock"})
	require.NoError(t, err)
	return address
}

// serveOAuth2 is a token endpoint, and a receiver that wants its token.
func serveOAuth2(w http.ResponseWriter, r *http.Request) {
	if _, secret, _ := r.BasicAuth(); r.URL.Path == "/token" && secret == clientSecret && r.FormValue("scope") == "events.write" {
		_, _ = io.WriteString(w, `{"access_token": "an-access-token"}`)
	} else if r.Header.Get("Authorization") != "Bearer an-access-token" {
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func count(c *harness.Client, kind, id, payload string) string {
	c.Must(202, "POST", "/api/Event", `{"type":"stock.`+kind+`","id":"`+id+`","data":`+payload+`}`, nil)
	return id
}

// pollPage requires that the next page has these bodies, and returns its cursor.
func pollPage(t *testing.T, c *harness.Client, query string, want ...string) string {
	t.Helper()
	var page client.PollPage
	c.Must(200, "GET", polledWebhook+"/Poll?"+query, nil, &page)
	var bodies []string
	for _, m := range page.Messages {
		bodies = append(bodies, m.Data)
	}
	require.Equal(t, want, bodies)
	return page.Cursor
}

// fillDestinations adds a webhook of each other kind, with its logs. The polled one has a transformation, which fails once.
func fillDestinations(t *testing.T, c *harness.Client) {
	add := func(kind, url string, fields object) {
		fields["uid"], fields["eventTypes"], fields["policy"] = kind, []string{"stock." + kind}, object{"schedule": []string{}}
		c.AddWebhook(url, fields)
	}
	web := httptest.NewServer(http.HandlerFunc(serveOAuth2))
	t.Cleanup(web.Close)
	add("oauth2", web.URL, object{"oauth2": events.OAuth2{TokenURL: web.URL + "/token", ClientID: "shop", ClientSecret: clientSecret, Scopes: []string{"events.write"}}})
	c.AwaitLog(count(c, "oauth2", "oauth2", "1"), events.Delivered, 1)
	add("nats", "nats://shop:"+brokerPassword+"@"+startStream(t)+"/stock", object{})
	c.AwaitLog(count(c, "nats", "nats", "2"), events.Delivered, 1)
	certificate, key := certstest.New(t).PEM(t)
	add("amqp", strings.Replace(harness.Refusing(t), "http://", "amqps://shop:"+brokerPassword+"@", 1)+"/shop?exchange=stock&routingKey=counted",
		object{"tls": events.TLS{Certificate: certificate, Key: key, CA: certificate}})
	c.AwaitLog(count(c, "amqp", "amqp", "3"), events.Exhausted, 1)

	add("polled", events.PollURL, object{"transform": `{"left": data.n}`})
	count(c, "polled", "acknowledged", `{"n": 1}`)
	pollPage(t, c, "cursor="+pollPage(t, c, "wait=1m", `{"left":1}`))
	c.AwaitLog(count(c, "polled", "untransformable", `{}`), events.Failed, 0)
	count(c, "polled", "fetched", `{"n": 2}`)
	c.AwaitLog(count(c, "polled", "waits-inline", `{"n": 9007199254740993}`), events.Pending, 0)
}

// leavePage comes once the scheme is sealed. It returns the cursor of the first of the three messages that then wait.
func leavePage(t *testing.T, c *harness.Client) string {
	c.AwaitLog(count(c, "polled", "waits-sealed", `{"n": 4}`), events.Pending, 0)
	return pollPage(t, c, "wait=1m&pageSize=1", `{"left":2}`)
}

func requireDestinationsWork(t *testing.T, s *harness.Server, cursor string) {
	t.Log("An old cursor acknowledges its page, and the transformed messages behind it are whole.")
	c := s.In(scheme)
	pollPage(t, c, "cursor="+pollPage(t, c, "wait=1m&cursor="+cursor, `{"left":9007199254740993}`, `{"left":4}`))
	c.AwaitLog("fetched", events.Delivered, 1)
	c.AwaitLog("waits-sealed", events.Delivered, 1)

	t.Log("The client's secret and the broker's password still open.")
	stream := startStream(t)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			tunnel(w, stream)
		} else {
			serveOAuth2(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	s.Restart(harness.Flag("delivery-proxy", proxy.URL))
	for _, id := range []string{"oauth2", "nats"} {
		c.Retry(c.AwaitLog(id, events.Delivered, 1).ID)
		again := c.AwaitLog(id, events.Delivered, 2).WebhookAttempts[1]
		require.True(t, again.IsSuccessful, again.ReasonPhrase)
	}

	t.Log("So does the key, which every change checks against its certificate.")
	c.Must(200, "PATCH", "/api/Webhook/uid:amqp", object{"description": "changed"}, nil)
}

// tunnel answers a CONNECT with a connection to address, whichever was asked for.
func tunnel(w http.ResponseWriter, address string) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, conn)
		_ = server.Close()
	}()
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
	_, _ = io.Copy(conn, server)
}
