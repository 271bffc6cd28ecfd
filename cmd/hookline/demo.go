package main

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/cmd/hookline/internal/demo"
	"github.com/hookline/hookline/cmd/hookline/server"
	"github.com/hookline/hookline/policy"
)

type demoCmd struct {
	Listen     string          `placeholder:"HOST:PORT" help:"Address of the REST API and the console. The default is 127.0.0.1:8080, or a free port if that is taken."`
	NATSListen string          `name:"nats-listen" placeholder:"HOST:PORT" help:"Address for NATS clients. The default is 127.0.0.1:4222, or a free port."`
	Interval   policy.Duration `default:"2s" help:"Mean time between sample events. With 0, only yours are sent."`
}

func (*demoCmd) Help() string {
	return `It is the real server, on a temporary data dir that Ctrl-C removes.

Examples:

  hookline demo
  hookline demo --interval 0`
}

func (c *demoCmd) Run(ctx context.Context) error {
	if strings.EqualFold(strings.TrimSpace(c.NATSListen), "off") {
		return usagef("--nats-listen: the demo publishes over NATS, so it needs an address")
	}
	// A closed terminal, or a pipe whose reader has gone, must leave no data behind either.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	signal.Ignore(syscall.SIGPIPE)

	var settings server.Settings
	if err := kong.ApplyDefaults(&settings); err != nil {
		return err
	}
	if settings.Listen = c.Listen; c.Listen == "" {
		settings.Listen = demo.FreeOr("127.0.0.1:8080")
	}
	if settings.NATSListen = c.NATSListen; c.NATSListen == "" {
		settings.NATSListen = demo.FreeOr("127.0.0.1:4222")
	}
	command := os.Args[0]
	if absolute, _ := filepath.Abs(command); command != filepath.Base(command) {
		command = cmp.Or(absolute, command) // The other terminal may be in another directory.
	}
	logs := logFlags{LogLevel: logLevel{zerolog.ErrorLevel}, LogFormat: "console"}
	return demo.Run(ctx, demo.Config{
		Settings: settings, Interval: c.Interval.Std(), Command: command, Version: version(),
		Out: stopOnError{os.Stdout, stop}, Color: isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "", Log: logs.logger(),
	})
}

type stopOnError struct {
	file *os.File
	stop func()
}

func (w stopOnError) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	if err != nil {
		w.stop()
	}
	return n, err
}
