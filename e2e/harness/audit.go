package harness

import "github.com/stretchr/testify/require"

// audit checks what a test has left in the record. A server that the test has stopped is not started for it.
func (s *Server) audit() {
	require.NotContains(s.t, s.Output(), "panic:")
}
