package e2e_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/views/viewstest"
	"github.com/hookline/hookline/policy"
)

func TestAReceiverThatClosesUnannouncedLosesOneEventAConnectionAtMost(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	var read atomic.Int32
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				if r, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
					_, _ = io.Copy(io.Discard, r.Body)
					read.Add(1)
					_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
				}
			}()
		}
	}()
	s := harness.Start(t)
	s.AddWebhook("http://"+listener.Addr().String(), object{"policy": waits(), "maxConcurrency": 4})
	s.PublishMany("a", 0, 200)
	s.AwaitLogs(200, "inProgress==false")
	delivered := s.Count("status==delivered")
	t.Logf("%d of 200 were delivered", delivered)
	require.GreaterOrEqual(t, delivered, 196)
	require.EqualValues(t, delivered, read.Load())
}

func TestALogExplainsARedirect(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]func(*testing.T) []harness.Option{
		"SQLite": func(*testing.T) []harness.Option { return nil },
		"PostgreSQL": func(t *testing.T) []harness.Option {
			return []harness.Option{harness.Flag("database-url", viewstest.PostgresURL(t))}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := harness.Start(t, options(t)...)
			receive(t, s.Client, harness.Raw("HTTP/1.1 308 Moved\r\nLocation: https://shop.example/new?key=CANARY-key\r\n"+
				"Content-Type: text/plain; charset=ISO-8859-1\r\n\r\nCl\xe9 erron\xe9e"), object{"policy": waits(), "headers": object{"X-Key": "CANARY-key"}})
			log := s.AwaitLog(s.Publish("a", "1"), events.Exhausted, 1)
			const target, body = "https://shop.example/new?key=xxxxx", "Clé erronée"
			require.Equal(t, []string{target, body}, []string{log.WebhookAttempts[0].Location, log.WebhookAttempts[0].Response})
			shown, code := s.Command("logs", "show", log.ID.String())
			require.Zero(t, code, shown)
			require.Contains(t, shown, "308 Moved, redirects to "+target+"  "+body)
		})
	}
}

func TestAProxysDemandForAPasswordIsAConnectionFailure(t *testing.T) {
	t.Parallel()
	proxy := harness.NewReceiver(t, harness.Statuses(http.StatusProxyAuthRequired))
	s := harness.Start(t, harness.Flag("delivery-proxy", proxy.URL))
	rules := waits()
	rules["outcomes"] = object{"4xx": "disable"}
	hook := s.AddWebhook(harness.Refusing(t), object{"policy": rules})
	attempt := s.AwaitLog(s.Publish("a", "1"), events.Exhausted, 1).WebhookAttempts[0]
	require.Nil(t, attempt.StatusCode)
	require.Equal(t, policy.FailureConnection, *attempt.FailureReason)
	require.Contains(t, attempt.ReasonPhrase, "the delivery proxy failed: it answered 407")
	require.Equal(t, events.Active, s.Reread(hook).Status)
}
