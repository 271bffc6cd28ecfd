package server

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestADiskIsFullShortlyBeforeWritesFail(t *testing.T) {
	require.True(t, isFull(60<<20, 1<<40))
	require.False(t, isFull(70<<20, 1<<40))
	require.True(t, isFull(1<<20, 32<<20))
	require.False(t, isFull(20<<20, 32<<20))
	require.False(t, isFull(0, 0), "some file systems give no figures")
}
