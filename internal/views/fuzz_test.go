package views

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/sieve"
)

func FuzzDecodeHistory(f *testing.F) {
	f.Add(appendHistory(nil, []uint64{1, 1 << 40}, []events.Attempt{{URL: "https://h", StatusCode: new(503), CreatedDate: events.Now()}}))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		sequences, attempts, err := decodeHistory(encoded)
		if err != nil {
			return
		}
		clean := appendHistory(nil, sequences, attempts)
		sequences, attempts, err = decodeHistory(clean)
		require.NoError(t, err)
		require.Equal(t, clean, appendHistory(nil, sequences, attempts))
	})
}

// A cursor's digest is no secret, so whatever follows a right one must give a page or ErrCursor.
func FuzzCursor(f *testing.F) {
	const order = "data,-lastStatusCode,inProgress,nextAttemptDate"
	store, err := Open(f.Context(), Config{Dir: f.TempDir(), RecordID: "record"})
	require.NoError(f, err)
	f.Cleanup(func() { _ = store.Close() })
	sorts, err := sieve.ParseSorts(order, LogFields())
	require.NoError(f, err)
	wanted := newSearch("a", nil, sorts)
	seed, err := base64.RawURLEncoding.DecodeString(wanted.cursorAfter(&events.Log{Data: "{}"}))
	require.NoError(f, err)
	page := func(t testing.TB, place []byte) error {
		cursor := base64.RawURLEncoding.EncodeToString(append(digest(wanted.identity(), place), place...))
		_, err := store.Logs(t.Context(), LogQuery{Scheme: "a", Sorts: order, Cursor: cursor})
		return err
	}
	require.NoError(f, page(f, seed[digestLength:]))
	f.Add(seed[digestLength:])
	f.Fuzz(func(t *testing.T, place []byte) {
		if err := page(t, place); err != nil {
			require.ErrorIs(t, err, ErrCursor)
		}
	})
}
