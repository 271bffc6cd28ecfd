package destinationtest

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

var portsTried atomic.Int32

// FreeAddress has a port below those that the system hands out, so that no other test gets it while its server starts or restarts.
func FreeAddress(t *testing.T) string {
	const first, count = 10000, 20000
	for {
		tried := int(portsTried.Add(1))
		require.Less(t, tried, count, "no port is free")
		if socket, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", first+(os.Getpid()*64+tried)%count)); err == nil {
			require.NoError(t, socket.Close())
			return socket.Addr().String()
		}
	}
}
