package datadir

import (
	"os"
	"syscall"
)

// allocate takes a file's blocks without writing them.
func allocate(file *os.File, size int64) error {
	return syscall.Fallocate(int(file.Fd()), 0, 0, size)
}
