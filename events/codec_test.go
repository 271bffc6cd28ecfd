package events_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hookline/hookline/events"
)

func TestTheCodecAgreesWithTheStandardLibrary(t *testing.T) {
	pieces := []string{`"`, `\`, `"type":"`, "\n", "\x00", "\x1f", "\x7f", "é", "😀", "\u2028", "<", `\u0041`, "\xff", "\xc3", strings.Repeat("x", 31)}
	text := rapid.Map(rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(pieces), rapid.String())), func(s []string) string { return strings.Join(s, "") })
	rapid.Check(t, func(t *rapid.T) {
		data := &events.DeliveryRequested{Request: events.Request{EventID: text.Draw(t, "id"), Payload: text.Draw(t, "payload")}}
		encoded, err := events.New("acme", "subject", data).MarshalJSON()
		require.NoError(t, err)

		var want events.DeliveryRequested
		standard, err := json.Marshal(data)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(standard, &want))

		var read struct{ Data events.DeliveryRequested }
		require.NoError(t, json.Unmarshal(encoded, &read))
		require.Equal(t, want, read.Data)

		// As a map it comes back with the data before the type, and with other escapes.
		var members map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(encoded, &members))
		reordered, err := json.MarshalIndent(members, "", " ")
		require.NoError(t, err)
		for _, form := range [][]byte{encoded, reordered} {
			fact, err := events.Decode(form)
			require.NoError(t, err)
			require.Equal(t, &want, fact.Data)
		}
	})
}
