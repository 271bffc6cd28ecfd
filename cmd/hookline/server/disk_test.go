package server

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestADiskIsFullShortlyBeforeWritesFail(t *testing.T) {
	require.True(t, room{120 << 20, 1 << 40}.isFull(false))
	require.False(t, room{130 << 20, 1 << 40}.isFull(false))
	require.True(t, room{130 << 20, 1 << 40}.isFull(true))
	require.False(t, room{170 << 20, 1 << 40}.isFull(true))
	require.True(t, room{3 << 20, 32 << 20}.isFull(false))
	require.False(t, room{5 << 20, 32 << 20}.isFull(true))
	require.False(t, roomIn(filepath.Join(t.TempDir(), "missing")).isFull(true), "a disk without figures")
}
