package dispatcher

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker"
)

func TestLookaheadSaysWhoWaitsBehindAPosition(t *testing.T) {
	var ahead lookahead
	behind := func(position uint64, scheme, webhook bool) {
		t.Helper()
		gotScheme, gotWebhook := ahead.othersBehind(position)
		require.Equal(t, []bool{scheme, webhook}, []bool{gotScheme, gotWebhook})
	}
	a, b := uuid.New(), uuid.New()
	behind(1, true, true) // Without a hint, anybody may.

	ahead.note(broker.Hint{First: 10, Last: 19, Scheme: "x", Webhook: a})
	ahead.note(broker.Hint{First: 20, Last: 29, Scheme: "x", Webhook: a})
	behind(9, true, true)
	behind(10, false, false)

	ahead.note(broker.Hint{First: 30, Last: 39, Scheme: "x", Webhook: b})
	behind(29, false, true)
	behind(30, false, false)

	ahead.note(broker.Hint{First: 40, Last: 49, Scheme: "y", Webhook: b})
	behind(39, true, true)

	ahead.note(broker.Hint{First: 50, Last: 59, Scheme: "y"})
	behind(55, false, true)

	ahead.note(broker.Hint{First: 60, Last: 69})
	behind(65, true, true)
	behind(70, false, false)
}
