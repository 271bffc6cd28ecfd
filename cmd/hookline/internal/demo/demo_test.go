package demo

import (
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

func TestATakenPortGivesWayToAFreeOne(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := taken.Addr().String()
	assert.Equal(t, "127.0.0.1:0", FreeOr(address))
	require.NoError(t, taken.Close())
	assert.Equal(t, address, FreeOr(address))
}

func TestOnlyTheInvoiceIsRejected(t *testing.T) {
	for n := range cycle {
		event := sample(n)
		assert.Equal(t, event.Type == "invoice.issued", event.Validate() != nil, "%s", event)
	}
}

func TestAPublishersTextCannotDriveTheTerminal(t *testing.T) {
	var out strings.Builder
	newNarrator(&out, false, "").tell(events.New("default", "\x1b[1m", &events.EventRejected{EventType: "\x1b[2J", Reason: "a\nb"}))
	assert.Regexp(t, `^\S+  rejected +\\x1b\[1m +\\x1b\[2J +a\\nb\n$`, out.String())
}
