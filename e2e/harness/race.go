package harness

import (
	"os"
	"strings"
	"testing"
)

// raceFlags turn the race detector on. `make test` gives those of its other tests, so that nothing is compiled twice.
var raceFlags = strings.Fields(os.Getenv("E2E_RACE_FLAGS"))

// Raced runs the server from a build with the race detector, if E2E_RACE_FLAGS is set. That build is several times slower.
func Raced() Option {
	return func(s *Server) {
		if len(raceFlags) > 0 {
			s.raced, s.env = true, append(s.env, "GORACE=atexit_sleep_ms=0")
		}
	}
}

// reportDefects fails a test whose process has raced or panicked, even if all that it asserts holds.
func reportDefects(t testing.TB, output string) {
	t.Helper()
	for _, sign := range []string{"WARNING: DATA RACE", "panic:", "fatal error:"} {
		if at := strings.Index(output, sign); at >= 0 {
			t.Errorf("the server printed:\n%.6000s", output[at:])
		}
	}
}
