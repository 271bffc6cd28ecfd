package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/hookline/hookline/cmd/hookline/internal/svix"
)

// importNoteInterval is how often an import says where it stands, if no terminal shows its bar.
const importNoteInterval = 5 * time.Second

type importCmd struct {
	Svix importSvixCmd `cmd:"" help:"Copy Svix's applications, endpoints and event types."`
}

func (*importCmd) Help() string {
	return `Example:

  hookline import svix --from https://svix.example --from-token "$SVIX_AUTH_TOKEN" --dry-run`
}

type importSvixCmd struct {
	From      string `required:"" env:"HOOKLINE_FROM" placeholder:"URL" help:"Svix's API: the URL that its SDK calls."`
	FromToken string `required:"" env:"HOOKLINE_FROM_TOKEN" placeholder:"TOKEN" help:"A token for it, which may read endpoints' secrets."`
	DryRun    bool   `help:"Read everything and say what would be copied, but change nothing."`
	remote
}

func (*importSvixCmd) Help() string {
	return `Applications become schemes, and endpoints webhooks with the same secrets. Their old ids go on working under /api/v1. Messages and attempts are not copied, and nothing changes in Svix.

Run it again to go on after a failure, or to catch up: it adds what is new and overwrites what differs, and deletes nothing. It exits 1 if anything could not be copied.

Example:

  hookline import svix --from https://svix.example --from-token "$SVIX_AUTH_TOKEN"`
}

func (c *importSvixCmd) Run(ctx context.Context) error {
	source, err := svix.NewSource(c.From, c.FromToken)
	if err != nil {
		return usagef("--from: %w", err)
	} else if strings.TrimSpace(c.FromToken) == "" {
		return usagef("--from-token: is empty")
	}
	source.Waiting = func(wait time.Duration, cause error) { note("%v; waiting %s", cause, wait.Round(time.Second)) }
	api, err := c.client(ctx)
	if err != nil {
		return err
	}
	var shown importProgress
	done, err := (&svix.Import{From: source, To: api, DryRun: c.DryRun, Progress: shown.show}).Run(ctx)
	shown.close()
	for _, text := range done.Warnings {
		warn("%s", text)
	}
	for _, text := range done.Failures {
		note("hookline: not copied: %s", text)
	}
	if err != nil {
		return fmt.Errorf("the import stopped, and can be run again: %w", err)
	}
	if err := c.print(&done); err != nil || len(done.Failures) == 0 {
		return err
	}
	return fmt.Errorf("%s could not be copied; see above, and run the import again once that is put right", plural(len(done.Failures), "item"))
}

func (c *importSvixCmd) print(done *svix.Report) error {
	if c.DryRun {
		note("This was a dry run, and nothing has changed.")
	}
	if c.JSON {
		return printJSON(done)
	}
	t, added := newTable(), "ADDED"
	if c.DryRun {
		added = "TO ADD"
	}
	t.row("KIND", added, "ALREADY HERE", "NOT COPIED")
	row := func(kind string, n svix.Counts) {
		t.row(kind, strconv.Itoa(n.Added), strconv.Itoa(n.Existing), strconv.Itoa(n.Failed))
	}
	row("event types", done.EventTypes)
	row("applications", done.Applications)
	row("endpoints", done.Endpoints)
	return t.flush()
}

// importProgress is a bar on a terminal, and elsewhere a line now and then.
type importProgress struct {
	bar   *progress
	noted time.Time
}

func (p *importProgress) show(done, total int) {
	if p.bar == nil {
		p.bar = new(newProgress("Applications", int64(total)))
	}
	p.bar.Set(int64(done))
	if !isTerminal(os.Stderr) && (done == total || time.Since(p.noted) >= importNoteInterval) {
		note("%d of %s", done, plural(total, "application"))
		p.noted = time.Now()
	}
}

func (p *importProgress) close() {
	if p.bar != nil {
		p.bar.Close()
	}
}
