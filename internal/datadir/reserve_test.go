package datadir_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/datadir"
)

func TestAReserveTakesRealBlocksAndOutlastsItsProcess(t *testing.T) {
	const size = 1 << 20
	dir, err := datadir.Open(t.TempDir())
	require.NoError(t, err)
	defer dir.Close()
	path := filepath.Join(dir.Path, datadir.ReserveFile)
	require.EqualValues(t, size, dir.Reserve(size).Missing())
	require.NoError(t, dir.Reserve(size).Keep())
	var file syscall.Stat_t
	require.NoError(t, syscall.Stat(path, &file))
	require.GreaterOrEqual(t, file.Blocks*512, int64(size))

	reserve := dir.Reserve(size)
	require.Zero(t, reserve.Missing())
	for _, want := range []int64{size, 0} {
		released, err := reserve.Release()
		require.NoError(t, err)
		require.Equal(t, want, released)
	}
	require.NoFileExists(t, path)
	require.EqualValues(t, size, reserve.Missing())

	require.NoError(t, os.Mkdir(path, 0o700))
	require.ErrorContains(t, reserve.Keep(), "set room aside in "+path)
	require.EqualValues(t, size, reserve.Missing())
}
