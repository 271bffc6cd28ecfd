package sieve_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/sieve"
)

func FuzzParseTime(f *testing.F) {
	for _, seed := range []string{"2026-03-01", "2026/3/1 4:30", "2026-03-01t16:30:00,25 02", "2026-03-01T16:30:00-0130", "03/04/2026"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at, err := sieve.ParseTime(text)
		if err != nil || at.Year() < 0 || at.Year() > 9999 { // An offset can move it past what RFC 3339 writes.
			return
		}
		again, err := sieve.ParseTime(at.Format(time.RFC3339Nano))
		require.NoError(t, err)
		require.Equal(t, at, again)
	})
}

func FuzzParseSorts(f *testing.F) {
	f.Add("-A, b,,a")
	known := []sieve.Field{{Name: "a", Kind: sieve.Text}, {Name: "b", Kind: sieve.Time}}
	f.Fuzz(func(t *testing.T, text string) {
		sorts, _ := sieve.ParseSorts(text, known)
		require.LessOrEqual(t, len(sorts), len(known))
		for _, sort := range sorts {
			require.Contains(t, known, sort.Field)
		}
	})
}
