//go:build linux

package e2e_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
)

// rawClient writes HTTP by hand, at its own pace.
type rawClient struct {
	net.Conn
	t *testing.T
}

func dial(t *testing.T, c *harness.Client) rawClient {
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.URL(), "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(2*harness.Patience)))
	return rawClient{conn, t}
}

// ask sends a request's headers, and none of its body.
func ask(t *testing.T, c *harness.Client, line string, length int) rawClient {
	raw := dial(t, c)
	raw.say(fmt.Sprintf("%s HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer %s\r\nX-Scheme: %s\r\nContent-Length: %d\r\n\r\n", line, c.Token, c.Scheme, length))
	return raw
}

func (c rawClient) say(text string) {
	_, err := io.WriteString(c, text)
	require.NoError(c.t, err)
}

// status reads an answer's headers, and leaves its body waiting.
func (c rawClient) status() int {
	response, err := http.ReadResponse(bufio.NewReader(c), nil) //nolint:bodyclose // Closing would read it.
	require.NoError(c.t, err)
	return response.StatusCode
}

func TestSlowClients(t *testing.T) {
	t.Parallel()
	s := startCapped(t)
	neighbour := s.NewScheme(t)
	const event = `{"type":"a","data":1}`
	silent, halting := dial(t, s.Client), dial(t, s.Client)
	halting.say("GET /healthz HTTP/1.1\r\nHost:")
	// Its handler has begun, since the server waits only for a body's first 8 KiB.
	uploader, began := ask(t, neighbour, "POST /api/Event", 10_000+len(event)), time.Now()
	uploader.say(strings.Repeat(" ", 10_000))

	t.Log("Batches that never finish take their scheme's share, but hold up no ordinary event and no other scheme.")
	var stuck []rawClient
	for range 2 {
		stuck = append(stuck, ask(t, s.Client, "POST /api/Event/Batch", 15<<20))
		stuck[len(stuck)-1].say(strings.Repeat(" ", 15<<20-1))
	}
	for range 2 {
		stuck = append(stuck, ask(t, s.Client, "POST /api/Event/Batch", 16<<20))
		stuck[len(stuck)-1].say(strings.Repeat(" ", 10_000))
	}
	large := `{"type":"a","data":` + text(1<<20) + "}"
	s.Publish("a", text(20_000))
	neighbour.Must(202, "POST", "/api/Event", large, nil)
	require.Equal(t, "1", s.Must(429, "POST", "/api/Event", large, nil).Header.Get("Retry-After"))
	for _, c := range stuck {
		require.NoError(t, c.Close())
	}
	s.Must(202, "POST", "/api/Event", large, nil)

	t.Log("Those who do not finish their headers are dropped.")
	require.Equal(t, 408, halting.status())
	_, err := io.ReadAll(silent)
	require.NoError(t, err)

	t.Log("A body may take longer than the 30 s that its handler has.")
	time.Sleep(time.Until(began.Add(31 * time.Second)))
	uploader.say(event)
	require.Equal(t, 202, uploader.status())
}

func TestManyReadersOfLargePagesTakeTurns(t *testing.T) {
	t.Parallel()
	s := startCapped(t, harness.Flag("durability", "os"), harness.Unaudited("its 12 MiB of payloads would be read again"))
	receive(t, s.Client, harness.Statuses(200), nil)
	for range 12 {
		s.Publish("a", text(1<<20))
	}
	s.AwaitLogs(12, "status==delivered")

	stalled := ask(t, s.Client, "GET /api/WebhookLog", 0)
	require.Equal(t, 200, stalled.status())
	s.Must(200, "GET", "/api/WebhookLog?pageSize=5", nil, nil)
	s.In("*").Must(200, "GET", "/api/WebhookLog", nil, nil) // That has a share of its own, as another scheme does.
	require.Contains(t, string(s.Must(503, "GET", "/api/WebhookLog", nil, nil).Body), "smaller pageSize")
	require.NoError(t, stalled.Close())

	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			if answer, err := s.Try("GET", "/api/WebhookLog", nil); err != nil || len(answer.Body) < 12<<20 {
				t.Errorf("status %d, %d bytes, %v", answer.Status, len(answer.Body), err)
			}
		})
	}
	readers.Wait()
}

func TestOneStreamTooManyIsRefusedUntilAnotherEnds(t *testing.T) {
	t.Parallel()
	s := startCapped(t)
	var followers []rawClient
	for range 256 {
		followers = append(followers, ask(t, s.Client, "GET /api/Audit?follow=true", 0))
	}
	for _, follower := range followers {
		require.Equal(t, 200, follower.status())
	}
	require.Contains(t, string(s.Must(503, "GET", "/api/Audit", nil, nil).Body), "256 at most")
	s.NewScheme(t).Must(200, "GET", "/api/Audit", nil, nil)
	for _, follower := range followers {
		require.NoError(t, follower.Close())
	}
	harness.Until(t, "room for a stream", func() bool {
		answer, err := s.Try("GET", "/api/Audit", nil)
		return err == nil && answer.Status == 200
	})
}
