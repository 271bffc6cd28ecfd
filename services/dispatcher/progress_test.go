package dispatcher

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMergeGivesTheSameInAnyOrder(t *testing.T) {
	first := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	// Accounts of one log: only its first attempt knows First, and only its third was clamped.
	accounts := rapid.Custom(func(t *rapid.T) progress {
		p := progress{Automatic: rapid.IntRange(0, 3).Draw(t, "automatic"), Ended: rapid.Bool().Draw(t, "ended")}
		p.Attempts, p.Clamped = p.Automatic+rapid.IntRange(0, 2).Draw(t, "manual"), p.Automatic == 3
		if p.Automatic > 0 {
			p.Due = first.Add(time.Duration(rapid.IntRange(1, 3).Draw(t, "due")) * time.Hour)
		}
		if p.Automatic == 1 {
			p.First = first
		}
		return p
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b, c := accounts.Draw(t, "a"), accounts.Draw(t, "b"), accounts.Draw(t, "c")
		require.Equal(t, a, a.merge(a))
		require.Equal(t, a, a.merge(progress{}))
		require.Equal(t, a.merge(b), b.merge(a))
		require.Equal(t, a.merge(b).merge(c), a.merge(b.merge(c)))
		decoded, err := decodeProgress(a.encode())
		require.NoError(t, err)
		require.Equal(t, a, decoded)
	})
}

func TestMergeTakesTheScheduleFromTheLaterAutomaticAttempt(t *testing.T) {
	now := time.Now()
	first := progress{Attempts: 1, Automatic: 1, First: now, Due: now.Add(time.Hour)}
	second := progress{Attempts: 2, Automatic: 2, Due: now.Add(time.Minute), Clamped: true}
	manual := progress{Attempts: 3, Ended: true}
	require.Equal(t, progress{Attempts: 3, Automatic: 2, First: now, Due: second.Due, Clamped: true, Ended: true}, manual.merge(second).merge(first))
}
