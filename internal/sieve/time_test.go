package sieve_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/sieve"
)

func TestParseTime(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2026-03-01T00:00:00Z": {"2026-03-01", " 2026-3-1\r\n", "2026/03/01", "2026-03-01Z"},
		"2026-03-01T09:30:00Z": {
			"2026-03-01T09:30:00Z", "2026-03-01t09:30:00z", "2026-03-01 09:30", "2026-03-01 9:30:00 UTC",
			"2026-03-01T11:30:00+02:00", "2026-03-01T11:30:00 02:00", "2026-03-01 11:30 02:00", "2026-03-01 11:30:00  0200",
			"2026-03-01 11:30:00 +02", "2026-03-01T04:00:00-05:30", "2026-03-01 04:00:00 -0530",
		},
		"2026-03-01T09:30:00.123456Z": {"2026-03-01T09:30:00.123456", "2026-03-01T10:30:00.1234567 01:00", "2026-03-01T09:30:00,123456Z"},
	} {
		for _, written := range spellings {
			got, err := sieve.ParseTime(written)
			require.NoError(t, err, written)
			assert.Equal(t, want, got.Format(time.RFC3339Nano), written)
		}
	}
}

func TestBadTimesNameTheCause(t *testing.T) {
	for want, spellings := range map[string][]string{
		"is ambiguous":   {"03/04/2026", "3.4.26", "03-04-2026 10:00"},
		"does not exist": {"2026-02-29", "2026-13-01", "2026-03-01T24:00", "2026-03-01T10:60"},
		"is not a date":  {"", "yesterday", "1772323200", "2026-03-01T10:00+24:00", "2026-03-01T10:00+01:00Z", "2026-03-01 10:00 CET"},
	} {
		for _, written := range spellings {
			_, err := sieve.ParseTime(written)
			require.ErrorAs(t, err, new(*sieve.Error), written)
			assert.ErrorContains(t, err, want, written)
		}
	}
}
