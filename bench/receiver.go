package main

import (
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// endpoint serves a handler on a port of its own.
type endpoint struct {
	url    string
	server *http.Server
}

func (e *endpoint) listen(handler http.Handler) error {
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return err
	}
	e.url, e.server = "http://"+listener.Addr().String(), &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = e.server.Serve(listener) }()
	return nil
}

func (e *endpoint) close() { _ = e.server.Close() }

// receiver is a plain net/http server. Each path is a kind of endpoint.
type receiver struct {
	endpoint
	// received counts requests to /ok.
	received atomic.Int64

	mu sync.Mutex
	// latencies are from publish to receipt, at /timed.
	latencies []time.Duration
	// gaps are from a refusal at /failing to the same log's next request.
	gaps    []time.Duration
	refused map[string]time.Time
}

func startReceiver() (*receiver, error) {
	r := &receiver{refused: map[string]time.Time{}}
	return r, r.listen(r)
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	switch request.URL.Path {
	case "/ok":
		_, _ = io.Copy(io.Discard, request.Body)
		r.received.Add(1)
	case "/hung":
		_, _ = io.Copy(io.Discard, request.Body)
		<-request.Context().Done()
	case "/timed":
		sent, _ := integer(request.Body, sentField)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.latencies = append(r.latencies, time.Since(time.Unix(0, sent)))
	case "/failing":
		_, _ = io.Copy(io.Discard, request.Body)
		id, now := request.Header.Get("Webhook-Id"), time.Now()
		r.mu.Lock()
		defer r.mu.Unlock()
		if last, ok := r.refused[id]; ok {
			r.gaps = append(r.gaps, now.Sub(last))
		}
		r.refused[id] = now
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

// take empties samples once it holds n, and otherwise returns nil.
func (r *receiver) take(samples *[]time.Duration, n int) (taken []time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(*samples) >= n {
		taken, *samples = *samples, nil
	}
	return taken
}
