// Package datadir owns a server's directory: its lock, its format version and its generated credentials.
package datadir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// Format is the version of what this build stores, in the directory and in the streams.
const Format = 2

// FormatFile holds the directory's [Format].
const FormatFile = "format"

// Dir is a data directory that this process alone holds.
type Dir struct {
	Path string
	lock *flock.Flock
	// format is zero until the directory is first stamped.
	format int
}

// Open creates the directory if it is missing, and locks it. It refuses one
// that another server holds, or that a newer version has written.
func Open(path string) (*Dir, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("create data dir: %w", err)
	}
	d := &Dir{Path: path, lock: flock.New(filepath.Join(path, "lock"))}
	locked, err := d.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock data dir: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("the data dir %s is in use by another hookline; stop that one, or choose another --data-dir", path)
	}
	if err := d.readFormat(); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Dir) readFormat() error {
	text, err := os.ReadFile(filepath.Join(d.Path, FormatFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("read data dir: %w", err)
	}
	d.format, err = ParseFormat("the data dir "+d.Path, text)
	return err
}

// Stamp makes older versions refuse the directory. Call it before storing what they would misread.
func (d *Dir) Stamp() error {
	if d.format == Format {
		return nil
	}
	if err := write(filepath.Join(d.Path, FormatFile), fmt.Appendf(nil, "%d\n", Format)); err != nil {
		return err
	}
	d.format = Format
	return nil
}

// ParseFormat refuses a stored version that this build does not know.
func ParseFormat(what string, version []byte) (int, error) {
	format, err := strconv.Atoi(strings.TrimSpace(string(version)))
	if err != nil || format > Format {
		return 0, fmt.Errorf("%s has format %.20q and this version knows up to %d; it was left untouched, so run a newer Hookline on it",
			what, strings.TrimSpace(string(version)), Format)
	}
	return format, nil
}

// Close releases the lock, as the end of the process also does.
func (d *Dir) Close() { _ = d.lock.Unlock() }

// write replaces a file whole or not at all, for its owner's eyes alone.
func write(path string, content []byte) error {
	// renameio.WriteFile would keep the mode of an existing file, such as one restored as 0644.
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	defer func() { _ = file.Cleanup() }()
	if _, err = file.Write(content); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	// The rename must be on disk before anything is encrypted with what the file holds.
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return errors.Join(dir.Sync(), dir.Close())
}
