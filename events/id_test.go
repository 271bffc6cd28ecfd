package events_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

// Were it to change, a fan-out repeated after an upgrade would make second logs.
func TestADerivedIDIsTheSameInEveryBuild(t *testing.T) {
	id := events.DeriveID(start, 7, webhookID)
	require.Equal(t, "019b7ca9-8f2e-7e6a-a6ee-3799d1cb8767", id.String())
	require.Equal(t, uuid.Version(7), id.Version())
	require.Equal(t, uuid.RFC4122, id.Variant())
	require.Equal(t, start.UnixMilli(), time.Unix(id.Time().UnixTime()).UnixMilli())
}

func TestDerivedIDsDifferByPositionAndOwner(t *testing.T) {
	ids := map[uuid.UUID]bool{}
	for sequence := range uint64(1000) {
		for _, owner := range []uuid.UUID{uuid.Nil, webhookID, otherID} {
			ids[events.DeriveID(start, sequence, owner)] = true
		}
	}
	require.Len(t, ids, 3000)
}

func TestDerivedIDsSortByTheMicrosecond(t *testing.T) {
	var previous string
	for i := range 2500 {
		id := events.DeriveID(start.Add(time.Duration(i)*time.Microsecond), uint64(i), webhookID).String()
		require.Less(t, previous, id)
		previous = id
	}
}
