package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookline/hookline/internal/external"
)

// quickStart is how long requests wait in the listener's queue, in the hope of a real answer.
const quickStart = 3 * time.Second

// starting answers probes until the services take the listener over.
type starting struct {
	// begin may be called many times.
	begin  func()
	end    func()
	reason atomic.Pointer[string]
}

func answerWhileStarting(listener net.Listener, metrics http.Handler) *starting {
	st := &starting{}
	st.reason.Store(new("Hookline is starting"))
	server := &http.Server{ReadHeaderTimeout: 5 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.ToLower(r.URL.Path) {
		case "/metrics":
			metrics.ServeHTTP(w, r)
		case "/healthz":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"status":"ok"}`)
		default:
			w.Header().Set("Content-Type", "application/problem+json")
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusServiceUnavailable)
			fmt.Fprintf(w, `{"type":"about:blank","title":"Service Unavailable","status":503,"detail":%q}`, *st.reason.Load())
		}
	})}
	server.SetKeepAlivesEnabled(false)
	st.begin = sync.OnceFunc(func() { go server.Serve(listener) }) //nolint:errcheck // It ends by Shutdown.
	timer := time.AfterFunc(quickStart, st.begin)
	st.end = func() {
		timer.Stop()
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // A request that is still open has its answer by now.
	}
	return st
}

// await tries until it succeeds, or fails in a way that waiting cannot cure.
func (s *Server) await(ctx context.Context, what string, notReady func(error) bool, try func() error) error {
	remind := rate.Sometimes{Interval: external.RemindInterval}
	return external.Await(ctx, notReady, func(err error) {
		s.starting.reason.Store(new("waiting for " + what))
		s.starting.begin()
		remind.Do(func() { s.log.Warn().Err(err).Str("url", s.URL).Msg("waiting for " + what) })
	}, try)
}
