package httpsender_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/destination/httpsender"
	"github.com/hookline/hookline/policy"
)

// hasty answers as soon as it has a request's headers, and then calls after with the unread body.
// The payload is more than the sockets of loopback hold, as 100 KiB is between real machines.
func hasty(t *testing.T, status string, after func(body io.Reader)) httpsender.Request {
	request := post(t, "http://"+listen(t, func(conn net.Conn) {
		if r, err := http.ReadRequest(bufio.NewReader(conn)); err == nil && say(conn, "HTTP/1.1 "+status+"\r\nContent-Length: 0\r\n\r\n") {
			after(r.Body)
		}
	}))
	request.Body = strings.Repeat("1", 16<<20)
	return request
}

func TestARefusalCountsThoughItCutsThePayloadOff(t *testing.T) {
	s, request := newSender(t, httpsender.Config{}), hasty(t, "413 Too Large", func(io.Reader) {})
	for range 50 {
		require.Equal(t, answered(413, "Too Large", ""), s.Send(t.Context(), request))
	}
}

func TestAReceiverThatAcknowledgesFirstGetsTheWholePayload(t *testing.T) {
	got := make(chan int64, 1)
	request := hasty(t, "200 OK", func(body io.Reader) {
		time.Sleep(150 * time.Millisecond) // net/http alone hangs up after 50.
		n, _ := io.Copy(io.Discard, body)
		got <- n
	})
	require.Equal(t, answered(200, "OK", ""), newSender(t, httpsender.Config{}).Send(t.Context(), request))
	require.EqualValues(t, len(request.Body), <-got)
}

func TestAnAnswerCountsThoughThePayloadIsNeverRead(t *testing.T) {
	request := hasty(t, "401 Who", func(io.Reader) { <-t.Context().Done() })
	request.Timeout = time.Hour
	require.Equal(t, answered(401, "Who", ""), newSender(t, httpsender.Config{}).Send(t.Context(), request))
}

func TestAHangUpDuringThePayloadNamesNoAddress(t *testing.T) {
	request := post(t, "http://"+listen(t, func(conn net.Conn) { _, _ = http.ReadRequest(bufio.NewReader(conn)) }))
	request.Body = strings.Repeat("1", 16<<20)
	result := newSender(t, httpsender.Config{}).Send(t.Context(), request)
	require.Equal(t, policy.FailureConnection, result.Failure)
	require.NotContains(t, result.ReasonPhrase, "127.0.0.1")
}
