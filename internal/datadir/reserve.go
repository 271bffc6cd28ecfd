package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// ReserveFile holds nothing. It keeps room on the disk from every other program.
const ReserveFile = "reserve"

// Reserve is room that is set aside until the disk has no other. It is safe for concurrent use.
type Reserve struct {
	path string
	size int64

	mu   sync.Mutex
	held int64
}

// Reserve returns one of a size, which holds what an earlier process has left of it.
func (d *Dir) Reserve(size int64) *Reserve {
	r := &Reserve{path: filepath.Join(d.Path, ReserveFile), size: size}
	if file, err := os.Stat(r.path); err == nil {
		r.held = file.Size()
	}
	return r
}

// Missing returns the bytes that [Reserve.Keep] would take.
func (r *Reserve) Missing() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return max(r.size-r.held, 0)
}

// Keep sets the room aside, all of it or none.
func (r *Reserve) Keep() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held >= r.size {
		return nil
	}
	file, err := os.OpenFile(r.path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		err = errors.Join(allocate(file, r.size), file.Close())
	}
	if r.held = r.size; err != nil {
		r.held, _ = 0, os.Remove(r.path)
		return fmt.Errorf("set room aside in %s: %w", r.path, err)
	}
	return nil
}

// Release gives the room to the file system, and returns how much that was.
func (r *Reserve) Release() (bytes int64, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := os.Remove(r.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	bytes, r.held = r.held, 0
	return bytes, nil
}
