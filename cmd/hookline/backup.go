package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/internal/backup"
)

type backupCmd struct {
	Out       string   `required:"" placeholder:"FILE" help:"Where to write the archive. A file that is there is replaced only by a whole backup."`
	Recipient []string `sep:"none" placeholder:"KEY" help:"Encrypt the archive with age, for this public key (age1...) or those in this file. May be repeated."`
	remote
}

func (*backupCmd) Help() string {
	return `The archive holds the credentials that the server generated, so encrypt it, or keep it as you would them.

Examples:

  hookline backup --out hookline.tar.gz
  hookline backup --out hookline.tar.gz.age --recipient backup.pub`
}

// archiveReport is what backup and restore tell a script.
type archiveReport struct {
	File        string    `json:"file"`
	Bytes       int64     `json:"bytes"`
	CreatedDate time.Time `json:"createdDate"`
	// HoldsEncryptionKey is false where the server was given its key.
	HoldsEncryptionKey bool `json:"holdsEncryptionKey"`
	Encrypted          bool `json:"encrypted"`
}

func (c *backupCmd) Run(ctx context.Context) error {
	if there, err := os.Stat(c.Out); c.Out == "-" || (err == nil && !there.Mode().IsRegular()) {
		return usagef("--out: %s is not a plain file; name one, such as hookline.tar.gz", c.Out)
	}
	recipients, err := readRecipients(c.Recipient)
	if err != nil {
		return err
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(c.Out, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(filepath.Dir(c.Out)))
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	defer file.Cleanup() //nolint:errcheck // There is nothing to remove after a success.
	response, err := api.Stream(ctx, client.Request{Method: http.MethodPost, Path: "/api/Backup"})
	if err != nil {
		return err
	}
	defer response.Body.Close()

	bar := newByteProgress("backing up", -1)
	manifest, err := backup.Save(io.MultiWriter(file, bar), response.Body, recipients)
	bar.Close()
	if err != nil {
		return fmt.Errorf("%w; %s was not written", err, c.Out)
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	done := archiveReport{c.Out, size, manifest.CreatedDate, manifest.Credentials.EncryptionKey != "", len(recipients) > 0}
	keys := "It does not hold the encryption key, which a restored server must be given."
	if done.HoldsEncryptionKey {
		keys = "It holds the encryption key."
	}
	if done.Encrypted {
		keys += " It is encrypted: restore it with --identity."
	} else {
		warn("%s is not encrypted, and holds credentials and payloads; keep it secret, or encrypt it with --recipient", c.Out)
	}
	return report(c.JSON, done, "Wrote %s (%s). %s", c.Out, humanize.IBytes(uint64(size)), keys) //nolint:gosec // Never negative.
}
