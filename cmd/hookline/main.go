// Command hookline is the webhook delivery server, and its command line.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"
	_ "time/tzdata" // Filters name time zones, which a small image or host lacks.

	"github.com/alecthomas/kong"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

type commands struct {
	Demo  demoCmd  `cmd:"" group:"Run:" help:"Watch deliveries, with sample receivers and traffic."`
	Serve serveCmd `cmd:"" group:"Run:" help:"Run the server."`

	Publish publishCmd `cmd:"" group:"Send and look up:" help:"Publish one event, or a file of them."`
	Event   eventCmd   `cmd:"" group:"Send and look up:" help:"Show what became of an event."`
	Events  eventsCmd  `cmd:"" group:"Send and look up:" help:"List events, with their payloads, newest first."`
	Logs    logsCmd    `cmd:"" group:"Send and look up:" aliases:"log" help:"List, follow and export deliveries, or show one."`
	Retry   retryCmd   `cmd:"" group:"Send and look up:" help:"Send logs again."`
	Erase   eraseCmd   `cmd:"" group:"Send and look up:" help:"Erase a person's payloads, or those of some events."`

	Webhook   webhookCmd   `cmd:"" group:"Manage:" aliases:"webhooks" help:"Add, change, test and recover webhooks."`
	Transform transformCmd `cmd:"" group:"Manage:" help:"Show the body that a transformation makes of an event."`
	Scheme    schemeCmd    `cmd:"" group:"Manage:" aliases:"schemes" help:"Add and remove tenants."`
	Token     tokenCmd     `cmd:"" group:"Manage:" aliases:"tokens" help:"Make and revoke API tokens."`
	Portal    portalCmd    `cmd:"" group:"Manage:" help:"Brand the customers' portal, and make links to it."`
	EventType eventTypeCmd `cmd:"" group:"Manage:" aliases:"event-types" help:"Keep the catalogue of event types, and hold events to it."`
	Import    importCmd    `cmd:"" group:"Manage:" help:"Copy applications, endpoints and event types from Svix."`

	Listen   listenCmd   `cmd:"" group:"Build a receiver:" help:"Run a local receiver that verifies and prints what it gets."`
	Poll     pollCmd     `cmd:"" group:"Build a receiver:" help:"Fetch and acknowledge the messages of a polled webhook."`
	Contract contractCmd `cmd:"" group:"Build a receiver:" help:"Print the delivery contract, or test a receiver against it."`

	Usage   usageCmd   `cmd:"" group:"Operate:" help:"Count what schemes have used, for invoices."`
	Backlog backlogCmd `cmd:"" group:"Operate:" aliases:"backlogs" help:"Show where deliveries wait."`
	Audit   auditCmd   `cmd:"" group:"Operate:" help:"Replay the record, export it, and verify an export."`
	Rebuild rebuildCmd `cmd:"" group:"Operate:" help:"Rebuild the views from the record, while the server runs."`
	Backup  backupCmd  `cmd:"" group:"Operate:" help:"Copy all data into one archive, while the server runs."`
	Restore restoreCmd `cmd:"" group:"Operate:" help:"Fill an empty data dir or NATS account from a backup."`

	Completion completionCmd `cmd:"" group:"This program:" help:"Print a shell's completion script."`
	Version    versionCmd    `cmd:"" group:"This program:" help:"Print the version."`
}

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.

	dropEmptyVariables()
	parser := newParser(ctx)
	if complete(parser) {
		return 0
	}
	command, err := parser.Parse(spellOut(os.Args[1:]))
	if err != nil {
		explainMistake(parser, err)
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
		kong.PostBuild(addVariables),
		kong.Help(printHelp),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 120}),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
}

// addVariables lets the environment give the server's settings. Other commands
// name their few variables, or a server's HOOKLINE_LISTEN would steer `hookline listen` too.
func addVariables(parser *kong.Kong) error {
	for _, command := range parser.Model.Children {
		for _, flag := range command.Flags {
			if command.Name == "serve" || command.Name == "restore" {
				flag.Envs = []string{"HOOKLINE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))}
				flag.Tag.Envs = flag.Envs
			}
		}
	}
	return nil
}

// dropEmptyVariables makes HOOKLINE_X= mean the default, as in a Compose file whose ${X} is unset.
func dropEmptyVariables() {
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); value == "" && strings.HasPrefix(name, "HOOKLINE_") {
			_ = os.Unsetenv(name)
		}
	}
}
