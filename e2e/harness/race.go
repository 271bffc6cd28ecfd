package harness

import (
	"runtime/debug"
	"strings"
	"testing"
)

// Raced runs the server from a build with the race detector, if the tests themselves have it. That build is several times slower.
func Raced() Option {
	return func(s *Server) {
		if buildSetting("-race") == "true" {
			s.raced, s.env = true, append(s.env, "GORACE=atexit_sleep_ms=0")
		}
	}
}

// buildSetting returns the value of a flag that the tests were built with.
func buildSetting(flag string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == flag {
				return setting.Value
			}
		}
	}
	return ""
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
