package ingest

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker"
)

func TestFallbacksStayFewAndOneIsNearAnyCut(t *testing.T) {
	const end = 100_000
	all := []fallback{{}}
	for position := uint64(1); position <= end; position++ {
		all = withFallback(all, fallback{Floor: position, Record: broker.Mark{Position: position}})
	}
	require.Less(t, len(all), 40)
	require.Zero(t, all[0])
	for lost := uint64(1); lost < end; lost *= 3 {
		first := slices.IndexFunc(all, func(f fallback) bool { return f.Record.Position > end-lost })
		require.LessOrEqual(t, end-all[first-1].Floor, 2*lost)
	}
}
