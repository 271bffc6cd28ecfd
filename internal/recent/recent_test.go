package recent

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheLatestKeysAreRememberedAndOlderOnesGo(t *testing.T) {
	var s Set[int]
	for key := range 3 * size {
		if !s.Add(key) || s.Add(key) || !s.Has(max(0, key-size+1)) {
			t.Fatalf("at key %d", key)
		}
	}
	require.False(t, s.Has(0))
}
