package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/datadir"
)

const defaultURL = "http://127.0.0.1:8080"

// remote holds the flags of every command that calls a running server.
type remote struct {
	URL     string `group:"Server:" env:"HOOKLINE_URL" placeholder:"URL" help:"The server's URL. The default is the data dir's server, else http://127.0.0.1:8080."`
	Token   string `group:"Server:" env:"HOOKLINE_TOKEN" placeholder:"TOKEN" help:"An API token. The data dir supplies the admin's, for its own server."`
	Scheme  string `group:"Server:" env:"HOOKLINE_SCHEME" placeholder:"ID" help:"The scheme to work in: its id, uid:TEXT, or * for all. The default is the token's own, else default."`
	DataDir string `group:"Server:" env:"HOOKLINE_DATA_DIR" default:"./hookline-data" placeholder:"DIR" help:"A local server's data dir."`
	JSON    bool   `name:"json" help:"Print JSON, for scripts."`
}

// repeatable holds the flag of the commands that create something.
type repeatable struct {
	IdempotencyKey string `placeholder:"KEY" help:"Makes it safe to run again: for 24 hours, the same command with this key adds nothing and prints the first result."`
}

// client returns a client for the server that the flags or the data dir name.
func (r *remote) client(ctx context.Context) (*client.Client, error) {
	cfg, local, err := r.locate()
	if err != nil {
		return nil, err
	}
	api, err := client.New(cfg)
	if err != nil {
		return nil, usagef("--url: %w", err)
	}
	if r.Scheme = strings.TrimSpace(r.Scheme); r.Scheme == "" && !local {
		caller, err := api.Me(ctx)
		if err != nil {
			return nil, err
		}
		if caller.SchemeID != events.AllSchemes {
			r.Scheme = caller.SchemeID
		}
	}
	r.Scheme = cmp.Or(r.Scheme, events.DefaultScheme)
	return api.WithScheme(r.Scheme).WithWarnings(warnOfFilters()), nil
}

// locate reports whether the token is the data dir's, which goes to no server but the one that wrote it.
func (r *remote) locate() (cfg client.Config, local bool, err error) {
	cfg = client.Config{URL: strings.TrimRight(strings.TrimSpace(r.URL), "/"), Token: strings.TrimSpace(r.Token)}
	if cfg.URL != "" && cfg.Token != "" {
		return cfg, false, nil
	}
	stored, err := datadir.ReadClient(r.DataDir)
	switch {
	case cfg.Token != "":
		cfg.URL = cmp.Or(stored.URL, defaultURL)
		return cfg, false, nil
	case errors.Is(err, fs.ErrNotExist):
		return cfg, false, usagef("no token is given, and no server has run in %s; pass --url and --token, or the server's --data-dir", r.DataDir)
	case err != nil:
		return cfg, false, fmt.Errorf("%w; pass --url and --token instead", err)
	case cfg.URL != "" && !strings.EqualFold(cfg.URL, stored.URL):
		return cfg, false, usagef("--url needs --token: the token in %s is sent only to %s", r.DataDir, stored.URL)
	}
	return client.Config{URL: stored.URL, Token: stored.Token}, true, nil
}

// across reports, once client has been called, whether lists span all schemes.
func (r *remote) across() bool { return r.Scheme == events.AllSchemes }

// schemeFlag is what a suggested command needs to work in the same scheme.
func (r *remote) schemeFlag() string {
	if r.Scheme == events.DefaultScheme {
		return ""
	}
	if _, isUID := events.CutUID(r.Scheme); isUID || r.across() || r.Scheme == events.ServerScope {
		return " --scheme '" + strings.ReplaceAll(r.Scheme, "'", `'\''`) + "'"
	}
	return " --scheme " + r.Scheme
}
