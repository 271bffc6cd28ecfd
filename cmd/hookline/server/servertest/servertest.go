// Package servertest runs the whole server inside a test's process.
package servertest

import (
	"context"
	"sync"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/cmd/hookline/server"
)

// Settings are the defaults, on free ports and a temporary directory, with receivers on loopback allowed.
func Settings(t testing.TB) (settings server.Settings) {
	t.Helper()
	if err := kong.ApplyDefaults(&settings); err != nil {
		t.Fatal(err)
	}
	settings.DataDir, settings.Listen, settings.NATSListen = t.TempDir(), "127.0.0.1:0", "127.0.0.1:0"
	settings.AllowNetworks, settings.Durability = []string{"127.0.0.0/8"}, "os"
	return settings
}

// Start serves until stop is called or the test ends.
func Start(t testing.TB, settings server.Settings) (s *server.Server, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	s, err := server.Open(ctx, settings, "test", zerolog.Nop())
	if err != nil {
		cancel()
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- s.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("the server ended with: %v", err)
		}
	})
	t.Cleanup(stop)
	return s, stop
}
