// Package backup copies Hookline's streams into one archive while it serves, and back into an empty NATS account.
//
// The archive is a tar.gz: manifest.json, then for each stream its stream.json
// and the numbered pieces of JetStream's own snapshot. A bucket's are followed by
// the changes that were made meanwhile. Gzip's checksum covers all of it, and is
// written only when the backup has succeeded. The whole may be encrypted with age.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/hookline/hookline/internal/datadir"
)

const (
	manifestFile = "manifest.json"
	streamFile   = "stream.json"
	// changesSuffix ends the name of a file that holds a [change] on each line.
	changesSuffix = ".changes"
	// failureFile says why a backup stopped, since the answer's status has been sent by then.
	failureFile = "failure.txt"
	maxFile     = 16 << 20
)

// Manifest describes an archive.
type Manifest struct {
	Format      int       `json:"format"`
	Version     string    `json:"version"`
	NATSVersion string    `json:"natsVersion"`
	CreatedDate time.Time `json:"createdDate"`
	// Credentials holds those that the server generated, and none that it was given.
	Credentials datadir.Credentials `json:"credentials"`
	Streams     []string            `json:"streams"`
}

type writer struct {
	zip  *gzip.Writer
	tar  *tar.Writer
	date time.Time
}

func newWriter(to io.Writer, date time.Time) *writer {
	zip, _ := gzip.NewWriterLevel(to, gzip.NoCompression) // Snapshots come compressed.
	return &writer{zip: zip, tar: tar.NewWriter(zip), date: date}
}

func (w *writer) add(name string, content []byte) error {
	err := w.tar.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o600, ModTime: w.date})
	if err == nil {
		_, err = w.tar.Write(content)
	}
	if err == nil {
		err = w.zip.Flush()
	}
	return err
}

func (w *writer) close() error { return errors.Join(w.tar.Close(), w.zip.Close()) }

// read hands each file after the manifest to visit, whose content is valid until
// it returns. Only when read returns nil is the archive known to be whole.
func read(from io.Reader, visit func(name string, content []byte) error) (m Manifest, err error) {
	zip, err := gzip.NewReader(from)
	if err != nil {
		return m, fmt.Errorf("this is not a Hookline backup: %w", err)
	}
	files := tar.NewReader(zip)
	for first := true; ; first = false {
		header, err := files.Next()
		if errors.Is(err, io.EOF) && !first {
			if _, err = io.Copy(io.Discard, zip); err == nil { //nolint:gosec // Nothing is kept.
				return m, nil
			}
		}
		var content []byte
		if err == nil {
			content, err = io.ReadAll(io.LimitReader(files, maxFile))
		}
		switch {
		case err != nil:
			return m, fmt.Errorf("the backup is cut off or damaged: %w", err)
		case header.Name == failureFile:
			return m, fmt.Errorf("the backup failed: %s", content)
		case !first:
			err = visit(header.Name, content)
		case header.Name != manifestFile || json.Unmarshal(content, &m) != nil || m.Format == 0:
			err = errors.New("this is not a Hookline backup, or it is damaged: it does not begin with a manifest")
		default:
			_, err = datadir.ParseFormat("the backup", []byte(strconv.Itoa(m.Format)))
		}
		if err != nil {
			return m, err
		}
	}
}

// Verify reads an archive to its end, and refuses one that is cut off, damaged or of a newer format.
func Verify(from io.Reader) (Manifest, error) {
	return read(from, func(string, []byte) error { return nil })
}
