package main

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// receiver is a plain net/http server. Each path is a kind of endpoint.
type receiver struct {
	url    string
	server *http.Server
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
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &receiver{url: "http://" + listener.Addr().String(), refused: map[string]time.Time{}}
	r.server = &http.Server{Handler: r, ReadHeaderTimeout: time.Minute}
	go func() { _ = r.server.Serve(listener) }()
	return r, nil
}

func (r *receiver) close() { _ = r.server.Close() }

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	switch request.URL.Path {
	case "/ok":
		_, _ = io.Copy(io.Discard, request.Body)
		r.received.Add(1)
	case "/hung":
		_, _ = io.Copy(io.Discard, request.Body)
		<-request.Context().Done()
	case "/timed":
		body, _ := io.ReadAll(request.Body)
		_, stamp, _ := bytes.Cut(body, []byte(sentField))
		stamp, _, _ = bytes.Cut(stamp, []byte(","))
		sent, _ := strconv.ParseInt(string(stamp), 10, 64)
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
