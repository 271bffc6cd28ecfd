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
	require.True(t, room{63 << 20, 640 << 20}.isFull(false))
	require.False(t, room{64 << 20, 640 << 20}.isFull(false))
	require.True(t, room{31 << 20, 100 << 20}.isFull(false))
	require.False(t, room{32 << 20, 100 << 20}.isFull(false))
	require.True(t, room{9 << 20, 30 << 20}.isFull(false))
	require.False(t, room{13 << 20, 30 << 20}.isFull(true))
	require.False(t, roomIn(filepath.Join(t.TempDir(), "missing")).isFull(true), "a disk without figures")
}
