package backup

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"filippo.io/age"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/internal/datadir"
	"github.com/hookline/hookline/internal/external"
	"github.com/hookline/hookline/internal/natsd"
)

// StoreDir holds the embedded server's store, within the data dir.
const StoreDir = "nats"

// Target is where an archive is restored.
type Target struct {
	// DataDir must be empty or missing. It gets the archive's credentials, and its streams unless NATS names a server.
	DataDir string
	NATS    external.Flags
	// Identities open an archive that is encrypted.
	Identities []age.Identity
	// Patience bounds the wait for a NATS that is not ready, such as a cluster that is still forming.
	// No try counts for more than a quarter of it, so a long load that fails is made again, a few times at most.
	Patience time.Duration
	// Waiting, unless nil, is told again and again why the restore waits.
	Waiting func(reason error)
}

// Restore reads the archive twice: nothing is written until all of it is known to be sound.
// The views are left to the projector.
func (t Target) Restore(ctx context.Context, archive io.ReadSeeker) (m Manifest, err error) {
	if err := t.NATS.Tidy(); err != nil {
		return m, err
	}
	if err := checkEmpty(t.DataDir); err != nil {
		return m, err
	}
	plain, err := t.open(archive)
	if err != nil {
		return m, err
	}
	if m, err = Verify(plain); err != nil {
		return m, err
	}
	if t.Waiting == nil {
		t.Waiting = func(error) {}
	}
	dir, err := datadir.Open(t.DataDir)
	if err != nil {
		return m, err
	}
	defer dir.Close()
	if err = dir.Stamp(); err == nil {
		err = t.fill(ctx, m, archive)
	}
	if err != nil {
		for _, name := range []string{StoreDir, StoreDir + partial, datadir.CredentialsFile, datadir.FormatFile, "lock"} {
			err = errors.Join(err, os.RemoveAll(filepath.Join(t.DataDir, name)))
		}
	}
	return m, err
}

func checkEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.Name() != "lost+found" { // A new volume has it.
			return fmt.Errorf("the data dir %s is not empty; restore into a new one", dir)
		}
	}
	return err
}

func (t Target) fill(ctx context.Context, m Manifest, archive io.ReadSeeker) error {
	credentials, err := json.MarshalIndent(m.Credentials, "", "  ")
	if err == nil {
		err = os.WriteFile(filepath.Join(t.DataDir, datadir.CredentialsFile), append(credentials, '\n'), 0o600)
	}
	if err != nil {
		return err
	}
	if t.NATS.NATSURL == "" {
		return t.fillStore(ctx, m, archive)
	}
	// A load that fails removes its streams, so the next begins afresh.
	deadline := time.Now().Add(t.Patience)
	err = external.Await(ctx, func(err error) bool { return external.NotReady(err) && time.Now().Before(deadline) }, t.Waiting,
		func() error {
			began := time.Now()
			err := t.fillAccount(ctx, m, archive)
			deadline = deadline.Add(max(time.Since(began)-t.Patience/4, 0))
			return err
		})
	if external.NotReady(err) {
		return fmt.Errorf("NATS was not ready within %s: %w", t.Patience, err)
	}
	return errors.Join(err, syncAll(t.DataDir))
}

func (t Target) fillAccount(ctx context.Context, m Manifest, archive io.ReadSeeker) error {
	if _, err := t.NATS.Inspect(ctx); err != nil {
		return err
	}
	js, err := t.NATS.Connect()
	if err != nil {
		return err
	}
	defer js.Conn().Close()
	return t.load(ctx, js, m, archive)
}

// partial marks a store that is still being filled, so that a restore that is killed leaves none that looks whole.
const partial = ".partial"

// CheckFinished refuses a data dir whose restore was interrupted.
func CheckFinished(dataDir string) error {
	if _, err := os.Stat(filepath.Join(dataDir, StoreDir+partial)); err == nil {
		return fmt.Errorf("a restore into %s was interrupted; empty it and restore again", dataDir)
	}
	return nil
}

func (t Target) fillStore(ctx context.Context, m Manifest, archive io.ReadSeeker) error {
	store := filepath.Join(t.DataDir, StoreDir)
	embedded, err := natsd.Start(natsd.Config{Dir: store + partial, PublisherPassword: rand.Text(), AuditorPassword: rand.Text(), Log: zerolog.Nop()})
	if err != nil {
		return err
	}
	conn, err := nats.Connect("", append(embedded.ClientOptions(), nats.NoReconnect())...)
	if err == nil {
		var js jetstream.JetStream
		if js, err = jetstream.New(conn); err == nil {
			err = t.load(ctx, js, m, archive)
		}
		conn.Close()
	}
	embedded.Stop()
	if err == nil {
		err = syncAll(t.DataDir)
	}
	if err != nil {
		return err
	}
	return os.Rename(store+partial, store)
}

// syncAll costs an fsync a file, where a server that synced as it went would pay one a message.
func syncAll(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == "lost+found" {
			return fs.SkipDir
		}
		file, err := os.Open(path) //nolint:gosec // Written a moment ago.
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	})
}
