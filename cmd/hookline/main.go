// Command hookline is the webhook delivery server, and its command line.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

type commands struct {
	Serve   serveCmd   `cmd:"" help:"Run the server."`
	Backup  backupCmd  `cmd:"" help:"Copy all data into one archive, while the server runs."`
	Restore restoreCmd `cmd:"" help:"Fill an empty data dir, or an empty NATS account, from a backup."`
	Audit   auditCmd   `cmd:"" help:"Replay the record, export it, and verify an export."`
	Rebuild rebuildCmd `cmd:"" help:"Rebuild the views from the record, while the server goes on serving."`
	Version versionCmd `cmd:"" help:"Print the version."`
}

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.

	command, err := newParser(ctx).Parse(os.Args[1:])
	if err != nil {
		note("hookline: %v", err)
		note("See hookline --help.")
		return exitUsage
	}
	switch err := command.Run(); {
	case err == nil:
		return 0
	case errors.As(err, new(usageError)):
		note("hookline: %v", err)
		return exitUsage
	default:
		note("hookline: %s", explain(err))
		return exitFailure
	}
}

func newParser(ctx context.Context) *kong.Kong {
	return kong.Must(&commands{},
		kong.Name("hookline"),
		kong.Description("Hookline signs and delivers webhooks, retries by a stated policy, and keeps the record."),
		kong.DefaultEnvars("HOOKLINE"),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
}
