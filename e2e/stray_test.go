package e2e_test

import (
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
)

func TestWhatAReceiverSendsAfterItsAnswerStaysOutOfTheServersLog(t *testing.T) {
	t.Parallel()
	s, closed := harness.Start(t), make(chan struct{})
	receive(t, s.Client, harness.OverTCP(func(conn net.Conn) {
		defer close(closed)
		_, _ = io.WriteString(conn, "HTTP/1.1 204 No Content\r\n\r\nCANARY")
		_, _ = io.Copy(io.Discard, conn)
	}), nil)
	s.AwaitLog(s.Publish("a", "1"), events.Delivered, 1)
	<-closed
	s.Stop()
	require.NotContains(t, s.Output(), "CANARY")
}
