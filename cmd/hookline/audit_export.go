package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/google/uuid"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/audit"
	"github.com/hookline/hookline/internal/sieve"
)

type auditExportCmd struct {
	remote
	factFlags
	Out             string `required:"" short:"o" placeholder:"FILE" help:"Where to write. The file appears only once it is whole."`
	After           string `placeholder:"FILE" help:"Continue this export's chain, with the facts that it does not hold."`
	Force           bool   `help:"Replace a file that is there."`
	WithoutPayloads bool   `help:"Keep only hashes of payloads and response bodies, and no e-mail address."`
}

func (*auditExportCmd) Help() string {
	return `Examples:

  hookline audit export --out march.jsonl
  hookline audit export --out april.jsonl --after march.jsonl
  hookline audit export --out order.jsonl --event-id order-4711 --without-payloads`
}

func (c *auditExportCmd) Run(ctx context.Context) error {
	if err := c.checkOut(); err != nil {
		return err
	}
	var after string
	var earlier audit.Export
	if c.After != "" {
		var err error
		if earlier, err = inspectFile(c.After); err != nil {
			return fmt.Errorf("--after: %w", err)
		}
		if err := c.inherit(earlier.Header); err != nil {
			return err
		}
		after = earlier.Link().Token()
	}
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	query := c.query()
	query.Set("after", after)
	query.Set("withoutPayloads", strconv.FormatBool(c.WithoutPayloads))

	file, err := renameio.NewPendingFile(c.Out, renameio.WithTempDir(filepath.Dir(c.Out)), renameio.WithPermissions(0o600))
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	defer func() { _ = file.Cleanup() }()
	bar := newByteProgress("Exporting", -1)
	err = copyLines(ctx, api, client.Request{Path: "/api/Audit/Export", Query: query}, io.MultiWriter(file, bar), unchanged)
	if bar.Close(); err != nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	// A proxy can turn an answer that broke off into one that ends cleanly.
	export, err := inspectFile(file.Name())
	if err != nil {
		return fmt.Errorf("nothing was written, because the answer is not a whole export: %w", err)
	}
	if was, is := earlier.Header.Selection, export.Header.Selection; c.After != "" && (was.Scheme != is.Scheme || was.WebhookID != is.WebhookID) {
		return usagef("that uid names another scheme or webhook than %s was made with; leave it out, or start a new chain", c.After)
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	export.File = c.Out
	return report(c.JSON, export, "Wrote %d facts to %s, signed by %s", export.Summary.Facts, c.Out, export.Header.PublicKey)
}

func (c *auditExportCmd) checkOut() error {
	existing, _ := os.Stat(c.Out)
	if c.Out == "-" || existing != nil && !existing.Mode().IsRegular() {
		return usagef("--out: %s is not a regular file", c.Out)
	}
	if earlier, _ := os.Stat(c.After); existing != nil && earlier != nil && os.SameFile(existing, earlier) {
		return usagef("--out would replace %s, which the new export only continues; name another file", c.After)
	}
	if existing != nil && existing.Size() > 0 && !c.Force {
		return usagef("--out: %s is there already, and may hold facts that retention has since removed; name another file, or add --force", c.Out)
	}
	return nil
}

// inherit makes the flags select what an earlier export did, since a chain has one selection.
func (c *auditExportCmd) inherit(earlier audit.Header) error {
	s := earlier.Selection
	var since string
	if !s.Since.IsZero() {
		since = s.Since.Format(time.RFC3339Nano)
	}
	if at, err := sieve.ParseTime(c.Since); err == nil && at.Equal(s.Since) {
		c.Since = since
	}
	if types, err := audit.ParseTypes(c.Type); err == nil {
		c.Type = string(types)
	}
	for _, flag := range []struct {
		name    string
		given   *string
		earlier string
	}{
		{"--scheme", &c.Scheme, s.Scheme}, {"--since", &c.Since, since}, {"--event-id", &c.EventID, s.EventID},
		{"--log-id", &c.LogID, idText(s.LogID)}, {"--webhook-id", &c.WebhookID, idText(s.WebhookID)},
		{"--type", &c.Type, string(s.Type)}, {"--actor", &c.Actor, s.Actor},
	} {
		given := strings.TrimSpace(*flag.given)
		if _, isUID := events.CutUID(given); isUID && (flag.given == &c.Scheme || flag.given == &c.WebhookID) {
			continue // The new export's header will say what it names.
		}
		if given != "" && given != flag.earlier && (flag.given == &c.EventID || !strings.EqualFold(given, flag.earlier)) {
			return usagef("%s is %s, but %s was made with %s; leave it out, or start a new chain", flag.name, given, c.After, cmp.Or(flag.earlier, "none"))
		}
		*flag.given = flag.earlier
	}
	c.WithoutPayloads = c.WithoutPayloads || earlier.WithoutPayloads
	return nil
}

func idText(id uuid.UUID) string {
	if id == uuid.Nil {
		return ""
	}
	return id.String()
}

func inspectFile(path string) (audit.Export, error) {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return audit.Export{}, err
	}
	defer file.Close()
	return audit.Inspect(audit.File{Name: path, Reader: file})
}
