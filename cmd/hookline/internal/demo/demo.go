// Package demo runs the real server on a temporary directory, with three
// receivers, a shop's traffic and a page that holds the portal, and tells what happens.
package demo

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/cmd/hookline/server"
)

// Config is the demo's set-up.
type Config struct {
	// Settings are the server's. The demo supplies the data dir, the credentials and the allowed networks.
	Settings server.Settings
	// Interval is the mean time between sample events. Zero sends none.
	Interval time.Duration
	// Command is how the user calls this program, for the lines to paste.
	Command string
	Version string
	Out     io.Writer
	Color   bool
	Log     zerolog.Logger
}

// FreeOr returns address, or a free port on loopback if that one is taken.
func FreeOr(address string) string {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "127.0.0.1:0"
	}
	_ = listener.Close()
	return address
}

// Run returns once ctx has ended and the directory is removed.
func Run(ctx context.Context, cfg Config) error {
	dir, err := os.MkdirTemp("", "hookline-demo-")
	if err != nil {
		return fmt.Errorf("create data dir: %w", err)
	}
	defer os.RemoveAll(dir)
	settings := &cfg.Settings
	settings.DataDir, settings.AllowNetworks = dir, []string{"127.0.0.0/8", "::1/128"}
	settings.AdminToken, settings.NATSPublisherPassword = strings.ToLower(rand.Text()), strings.ToLower(rand.Text())

	s, err := server.Open(ctx, *settings, cfg.Version, cfg.Log)
	if err == nil {
		// The server outlasts the show, whose connections would otherwise report its end as a fault.
		serving, stop := context.WithCancel(context.WithoutCancel(ctx))
		group, showing := errgroup.WithContext(ctx)
		group.Go(func() error { return s.Run(serving) })
		group.Go(func() error {
			defer stop()
			return show(showing, cfg, s)
		})
		err = group.Wait()
	}
	if ctx.Err() != nil {
		fmt.Fprintln(cfg.Out, "\nStopped. The demo's data is removed.")
		return nil
	}
	return err
}

func show(ctx context.Context, cfg Config, s *server.Server) error {
	api, err := client.New(client.Config{URL: s.URL, Token: s.Credentials.AdminToken})
	if err != nil {
		return err
	}
	conn, err := nats.Connect(s.NATSAddr, nats.UserInfo("publisher", s.Credentials.PublisherPassword))
	if err != nil {
		return fmt.Errorf("connect to NATS: %w", err)
	}
	defer conn.Close()

	story := newNarrator(cfg.Out, cfg.Color, s.URL+"/console/#token="+s.Credentials.AdminToken)
	for _, r := range receivers {
		id, stop, err := r.start(ctx, api)
		if err != nil {
			return fmt.Errorf("start the %s receiver: %w", r.name, err)
		}
		defer stop()
		story.names[id] = r.name
	}
	if err := fillCatalogue(ctx, api); err != nil {
		return err
	}
	product, stop, err := startProduct(ctx, api)
	if err != nil {
		return err
	}
	defer stop()
	story.introduce(cfg, s, product)

	group, ctx := errgroup.WithContext(ctx)
	if cfg.Interval > 0 {
		group.Go(func() error { return trade(ctx, conn, cfg.Interval) })
	}
	group.Go(func() error {
		for fact, err := range api.Facts(ctx, client.FactQuery{Follow: true}) {
			if err != nil {
				return fmt.Errorf("follow the record: %w", err)
			}
			story.tell(fact)
		}
		return nil
	})
	return group.Wait()
}
