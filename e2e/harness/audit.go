package harness

import (
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
)

// audit exports all that a test has left in the record, and has the binary check
// that every delivery in it kept its policy. A server that was stopped is started for this.
func (s *Server) audit() {
	if services := s.flags["services"]; services != "" && services != "all" && !strings.Contains(services, "query") {
		return // It has no API. The process that has one is audited for the same record.
	}
	if s.Exited() {
		s.Start()
	}
	file := filepath.Join(s.t.TempDir(), "record.jsonl")
	output, code := s.Command("audit", "export", "--scheme", "*", "--out", file)
	require.Zero(s.t, code, "audit export:\n%s", output)
	output, code = s.Command("audit", "verify", file)
	require.Zero(s.t, code, "audit verify:\n%.6000s", output)
}
