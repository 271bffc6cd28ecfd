// Package porttest gives tests the ports for servers that cannot pick their own, or that restart.
package porttest

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// The system hands out no port from this range.
const first, count = 10000, 20000

var tried atomic.Int32

// Address returns one on loopback where nothing listens, and that no other test gets until this one ends.
func Address(t testing.TB) string {
	t.Helper()
	for range count {
		address := fmt.Sprint("127.0.0.1:", first+(os.Getpid()*64+int(tried.Add(1)))%count)
		// The UDP port of the same number tells other processes that it is taken.
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if socket, err := net.Listen("tcp", address); err == nil {
			require.NoError(t, socket.Close())
			return address
		}
	}
	t.Fatal("no port is free")
	return ""
}
