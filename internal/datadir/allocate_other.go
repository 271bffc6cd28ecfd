//go:build !linux

package datadir

import "os"

// allocate takes a file's blocks by writing them.
func allocate(file *os.File, size int64) error {
	_, err := file.Write(make([]byte, size))
	return err
}
