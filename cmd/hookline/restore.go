package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookline/hookline/internal/backup"
	"github.com/hookline/hookline/internal/external"
	"github.com/hookline/hookline/internal/printable"
)

const natsPatience = 2 * time.Minute

type restoreCmd struct {
	File     string   `arg:"" help:"An archive from hookline backup."`
	DataDir  string   `default:"./hookline-data" placeholder:"DIR" help:"An empty or new data dir. With --nats-url it gets only the archive's credentials."`
	Identity []string `sep:"none" placeholder:"FILE" help:"The secret key of age for an encrypted archive, in a file as age-keygen writes it. May be repeated."`
	external.Flags
	JSON bool `name:"json" help:"Print JSON, for scripts."`
}

func (*restoreCmd) Help() string {
	return `No server may be running on the data dir or the NATS account. A NATS that is not ready is given two minutes.

Examples:

  hookline restore hookline.tar.gz --data-dir ./restored
  hookline restore hookline.tar.gz.age --data-dir ./restored --identity backup.key
  hookline restore hookline.tar.gz --data-dir ./restored --nats-url nats://nats:4222 --replicas 3`
}

func (c *restoreCmd) Run(ctx context.Context) error {
	go tuneGC(ctx)
	identities, err := readIdentities(c.Identity)
	if err != nil {
		return err
	}
	file, err := os.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return usagef("%s is not a plain file, which a restore must read twice", c.File)
	}
	encrypted := backup.IsEncrypted(file)
	if !encrypted && len(identities) > 0 {
		warn("%s is not encrypted, so --identity is not used", c.File)
	}
	bar := newByteProgress("checking and restoring", 2*info.Size())
	remind := rate.Sometimes{Interval: external.RemindInterval}
	target := backup.Target{DataDir: c.DataDir, NATS: c.Flags, Identities: identities, Patience: natsPatience, Waiting: func(reason error) {
		remind.Do(func() { fmt.Fprintf(os.Stderr, "Waiting for NATS: %s\n", printable.Line(reason.Error())) })
	}}
	manifest, err := target.Restore(ctx, struct {
		io.Reader
		io.Seeker
	}{io.TeeReader(file, bar), file})
	bar.Close()
	switch {
	case errors.Is(err, backup.ErrNoIdentity):
		return fmt.Errorf("%w; give --identity with the file that holds the secret key of its --recipient", err)
	case errors.Is(err, backup.ErrWrongIdentity):
		return fmt.Errorf("%w; --identity must hold the secret key of a --recipient that it was made with", err)
	case err != nil:
		return err
	}
	done := archiveReport{c.File, info.Size(), manifest.CreatedDate, manifest.Credentials.EncryptionKey != "", encrypted}
	next := "hookline serve --data-dir " + c.DataDir
	if c.NATSURL != "" {
		next += " with the same --nats-url and --replicas"
	}
	if !done.HoldsEncryptionKey {
		next += ", and the --encryption-key that the backed-up server had"
	}
	return report(c.JSON, done, "Restored the backup of %s. Now run %s.", timeText(manifest.CreatedDate), next)
}
