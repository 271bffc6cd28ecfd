package broker_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker/brokertest"
)

// A fact that NATS refuses would stop ingest for good.
func TestMatchingGivesWayToTheLargestPayload(t *testing.T) {
	b := brokertest.New(t)
	m := events.NewMatching([]string{"eu"}, slices.Repeat([]events.NotMatched{{Reason: strings.Repeat("\x01", 200)}}, events.MaxNotMatched))
	require.Equal(t, m, b.Fitting(m, strings.Repeat("a", b.MaxPayload())))

	escaped := strings.Repeat(`"`, b.MaxPayload())
	fitting := b.Fitting(m, escaped)
	require.Equal(t, &events.Matching{Channels: m.Channels}, fitting)
	require.NoError(t, b.Record(t.Context(), events.New("a", "e", &events.EventUnmatched{Payload: escaped, Matching: fitting})))
}

func TestAPayloadAndABodyFitOnlyIfTheirFactDoes(t *testing.T) {
	b := brokertest.New(t)
	plain, escaped := strings.Repeat("a", b.MaxPayload()-100), strings.Repeat(`"`, b.MaxPayload())
	require.False(t, b.Fits(plain, escaped))
	require.True(t, b.Fits(plain, plain))
	require.NoError(t, b.Record(t.Context(), events.New("a", "e", &events.DeliveryRequested{Request: events.Request{Payload: plain}, EventPayload: plain})))
}
