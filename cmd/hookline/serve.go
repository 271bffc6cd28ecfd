package main

import (
	"context"
	"fmt"
	"io"
	stdlog "log"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/cmd/hookline/server"
)

type serveCmd struct {
	Config configFile `help:"YAML file whose keys are these flags' names. Flags outrank the environment, which outranks the file."`
	server.Settings
	PprofListen string `help:"Serve Go's CPU and memory profiles at this address, without a token. Off unless given."`
	logFlags
}

func (*serveCmd) Help() string {
	return `Examples:

  hookline serve
  hookline serve --allow-networks 127.0.0.0/8 --default-policy standard
  hookline serve --nats-url nats://nats:4222 --database-url postgres://db/hookline`
}

func (c *serveCmd) Run(ctx context.Context) error {
	// net/http would print there, unmasked, whatever a trace collector sends after its answer.
	stdlog.SetOutput(io.Discard)
	tuneScheduler()
	go tuneGC(ctx)
	if err := servePprof(c.PprofListen, c.logger()); err != nil {
		return err
	}
	s, err := server.Open(ctx, c.Settings, version(), c.logger())
	if err != nil && ctx.Err() != nil {
		return nil //nolint:nilerr // It was told to stop while it waited for NATS or PostgreSQL.
	} else if err != nil {
		return err
	}
	return s.Run(ctx)
}

type logFlags struct {
	LogLevel  logLevel  `default:"info" help:"debug, info, warn or error."`
	LogFormat logFormat `help:"console or json. The default is console on a terminal, else json."`
}

type logLevel struct{ level zerolog.Level }

func (l *logLevel) UnmarshalText(text []byte) (err error) {
	name := strings.ToLower(strings.TrimSpace(string(text)))
	if l.level, err = zerolog.ParseLevel(strings.Replace(name, "warning", "warn", 1)); err != nil || name == "" {
		return fmt.Errorf("%q is not a level; use debug, info, warn or error", text)
	}
	return nil
}

type logFormat string

func (f *logFormat) UnmarshalText(text []byte) error {
	if *f = logFormat(strings.ToLower(strings.TrimSpace(string(text)))); *f != "console" && *f != "json" && *f != "" {
		return fmt.Errorf("%q is neither console nor json", text)
	}
	return nil
}

func (f *logFlags) logger() zerolog.Logger {
	zerolog.TimeFieldFormat = time.RFC3339Nano
	log := zerolog.New(os.Stderr)
	if terminal := isatty.IsTerminal(os.Stderr.Fd()); f.LogFormat == "console" || (f.LogFormat == "" && terminal) {
		log = zerolog.New(zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.TimeOnly, NoColor: !terminal})
	}
	return log.Level(f.LogLevel.level).With().Timestamp().Logger()
}
