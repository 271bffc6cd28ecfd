package httpsender

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/destination/dial"
	"github.com/hookline/hookline/internal/guard"
)

func TestARequestThatNeverLeftMovesToANewConnection(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	loopback, err := guard.New([]string{"127.0.0.1"})
	require.NoError(t, err)
	s := New(Config{Guard: loopback})
	defer s.Close()
	var kept *conn
	s.open = func(ctx context.Context, way dial.Route) (_ *conn, err error) {
		kept, err = s.connect(ctx, way)
		return kept, err
	}
	request := Request{
		URL: &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}, Header: http.Header{"Idempotency-Key": {"k"}},
		Body: "1", Timeout: time.Minute, ConnectTimeout: time.Minute,
	}
	require.Equal(t, 200, s.Send(t.Context(), request).StatusCode)
	// The pool still takes the connection for a good one, and can write nothing to it.
	require.NoError(t, kept.SetWriteDeadline(time.Unix(1, 0)))
	require.Equal(t, 200, s.Send(t.Context(), request).StatusCode)
	require.EqualValues(t, 2, requests.Load())
}
