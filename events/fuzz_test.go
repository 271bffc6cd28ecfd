package events_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

// A subject that is accepted names the same scheme and type when it is written anew.
func FuzzParsePublishSubject(f *testing.F) {
	f.Add("Acme.order.created")
	f.Fuzz(func(t *testing.T, rest string) {
		scheme, eventType, err := events.ParsePublishSubject(events.PublishPrefix + rest)
		if err != nil {
			return
		}
		require.False(t, strings.ContainsAny(scheme, ".*> ~"))
		sameScheme, sameType, err := events.ParsePublishSubject(events.PublishSubject(scheme, eventType))
		require.NoError(t, err)
		require.Equal(t, []string{scheme, eventType}, []string{sameScheme, sameType})
	})
}
