package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hookline/hookline/internal/audit"
	"github.com/hookline/hookline/internal/printable"
)

type auditVerifyCmd struct {
	Files []string `arg:"" name:"file" help:"An export, or several of one chain, oldest first; - is standard input."`
	Key   *string  `placeholder:"KEY" help:"The public key that must have signed them, or a file that holds it."`
	JSON  bool     `name:"json" help:"Print JSON, for scripts."`
}

func (*auditVerifyCmd) Help() string {
	return `It needs no server, and exits 1 on damage or on a breach.

Examples:

  hookline audit verify march.jsonl
  hookline audit verify --key hookline.pub march.jsonl april.jsonl`
}

func (c *auditVerifyCmd) Run(ctx context.Context) error {
	key, err := c.key()
	if err != nil {
		return err
	}
	bar := newByteProgress("Verifying", -1)
	defer bar.Close()
	files := make([]audit.File, len(c.Files))
	for i, path := range c.Files {
		file := os.Stdin
		if path != "-" {
			if file, err = os.Open(filepath.Clean(path)); err != nil {
				return err
			}
			defer file.Close()
		}
		files[i] = audit.File{Name: path, Reader: io.TeeReader(file, bar)}
	}
	result, err := audit.Verify(ctx, key, files...)
	if bar.Close(); err != nil {
		return err
	}

	if c.JSON {
		err = printJSON(result)
	} else if result.Damage == nil {
		c.print(result)
	}
	switch {
	case result.Damage != nil:
		return result.Damage
	case result.BreachCount > 0:
		return fmt.Errorf("the contract was not kept; the first breach is at %s", result.Breaches[0].Place)
	}
	return err
}

// key is nil without the flag. An empty one is an error, or an unset variable would turn the check off.
func (c *auditVerifyCmd) key() (key *audit.PublicKey, err error) {
	if c.Key == nil {
		return nil, nil
	}
	key = new(audit.PublicKey)
	if err = key.UnmarshalText([]byte(*c.Key)); err == nil {
		return key, nil
	}
	file, openErr := os.Open(*c.Key)
	if openErr != nil {
		return nil, usagef("--key: %w; nor is it a file that can be read", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, 1<<10))
	if errors.Join(err, key.UnmarshalText(text)) != nil {
		return nil, usagef("--key: %s does not hold what `hookline audit key` prints", *c.Key)
	}
	return key, nil
}

func (c *auditVerifyCmd) print(r *audit.Report) {
	say := func(format string, args ...any) { fmt.Println(printable.Line(fmt.Sprintf(format, args...))) }
	for _, e := range r.Exports {
		say("%s is intact: %d facts of %s, exported %s.", e.File, e.Summary.Facts, scope(e.Header), timeText(e.Header.CreatedDate))
	}
	if c.Key != nil {
		say("Signed by the given key.")
	} else {
		say("Signed by %s. Anyone can make a key: pass the server's with --key.", r.Exports[0].Header.PublicKey)
	}
	for _, text := range r.Notes {
		say("Note: %s.", text)
	}
	fmt.Println()
	say("Logs checked           %d, with %d attempts; %d not ended", r.Logs, r.Attempts, r.OpenLogs)
	say("Partial logs           %d, not judged", r.PartialLogs)
	say("Repeats after a crash  %d", r.Repeats)
	if r.Late > 0 {
		say("Late attempts          %d, by up to %s", r.Late, time.Duration(r.MostLateMs)*time.Millisecond)
	} else {
		say("Late attempts          0")
	}
	say("Breaches               %d", r.BreachCount)
	for _, b := range r.Breaches {
		say("  %s: %s: log %s: %s", b.Place, b.Rule, b.LogID, b.Detail)
	}
	if more := r.BreachCount - len(r.Breaches); more > 0 {
		say("  and %d more", more)
	}
}

// scope says what an export was narrowed to, so that nobody takes a part for the whole.
func scope(h audit.Header) string {
	s := h.Selection
	text := "scheme " + s.Scheme
	for _, part := range []struct {
		set  bool
		text string
	}{
		{idText(s.WebhookID) != "", "webhook " + idText(s.WebhookID)}, {s.EventID != "", "event " + s.EventID},
		{idText(s.LogID) != "", "log " + idText(s.LogID)}, {s.Type != "", "type " + string(s.Type)}, {s.Actor != "", "actor " + s.Actor},
		{!s.Since.IsZero(), "since " + timeText(s.Since)}, {!s.Until.IsZero(), "until " + timeText(s.Until)},
		{h.WithoutPayloads, "without payloads"},
	} {
		if part.set {
			text += ", " + part.text
		}
	}
	return text
}
