//go:build linux

package e2e_test

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func requireUnanswered(t *testing.T, clients []rawClient) {
	t.Helper()
	for _, c := range clients {
		require.NoError(t, c.SetReadDeadline(time.Now().Add(5*time.Millisecond)))
		_, err := c.Read(make([]byte, 1))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	}
}

func TestSlowQueriesHoldUpOnlyTheirScheme(t *testing.T) {
	t.Parallel()
	s := harness.Start(t, harness.Flag("durability", "os"), harness.Unaudited("its payloads would be read again"))
	neighbour := s.NewScheme(t)
	r, _ := receive(t, neighbour, harness.Statuses(200), nil)
	log := neighbour.AwaitLog(neighbour.Publish("a", "1"), events.Delivered, 1)
	// Each of 250 values folds the case of 40 MiB, which outlasts a query's time on any machine.
	for range 20 {
		s.AddWebhook(r.URL, object{"status": "paused"})
	}
	for range 20 {
		s.Publish("a", `"`+strings.Repeat("ж", 50<<10)+`"`)
	}
	harness.Until(t, "the logs", func() bool { return s.Count("") == 400 })

	var slow []rawClient
	for range 24 {
		slow = append(slow, ask(t, s.Client, "GET /api/WebhookLog?filters="+url.QueryEscape("data@=*"+strings.ReplaceAll(series(250, "q%d"), ",", "|")), 0))
	}
	neighbour.AwaitLog(neighbour.Publish("a", "2"), events.Delivered, 1)
	neighbour.Must(200, "GET", "/api/WebhookLog/"+log.ID.String(), nil, nil)
	harness.Until(t, "readiness", func() bool {
		answer, err := s.Try("GET", "/readyz", nil)
		return err == nil && answer.Status == 200
	})
	requireUnanswered(t, slow)

	for _, c := range slow {
		require.NoError(t, c.Close())
	}
	require.Equal(t, 400, s.Count(""))
}

// Read whole, they would pass the server's cap.
func TestUnfinishedBodiesAreBoundedAndHoldUpOnlyTheirScheme(t *testing.T) {
	t.Parallel()
	s := startCapped(t)
	neighbour, body := s.NewScheme(t), []byte(strings.Repeat(" ", 1<<20-1))
	var senders sync.WaitGroup
	for i := range 1000 {
		c := dial(t, s.Client)
		require.NoError(t, c.Conn.(*net.TCPConn).SetWriteBuffer(16<<10))
		framing := fmt.Sprintf("Content-Length: %d\r\n\r\n", 1<<20)
		if i%2 == 0 {
			framing = fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n", 1<<20)
		}
		c.say("POST /api/Webhook HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer " + s.Token + "\r\nX-Scheme: default\r\n" + framing)
		senders.Go(func() { _, _ = c.Write(body) }) // It ends once the body is held or thrown away.
	}
	large := `{"type":"a","data":` + text(1<<20) + "}"
	neighbour.Must(202, "POST", "/api/Event", large, nil)
	s.Publish("a", text(20_000))
	senders.Wait()
	neighbour.Must(202, "POST", "/api/Event", large, nil)
}
