package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hookline/hookline/client"
	"github.com/hookline/hookline/internal/printable"
	"github.com/hookline/hookline/signature"
)

type listenCmd struct {
	Listen string `default:"127.0.0.1:9000" aliases:"address,port" help:"The address to listen on, or a port on 127.0.0.1."`
	Secret string `env:"HOOKLINE_SECRET" placeholder:"TEXT" help:"The webhook's secret, or its public key. Without it one is made up."`
	Status int    `default:"200" help:"The answer to a good request. Try 503, to watch retries."`
	JSON   bool   `name:"json" help:"Print a line of JSON for each request."`
}

func (*listenCmd) Help() string {
	return `A request whose signature is bad is printed too, and gets 401. The server reaches a receiver on this machine only with --allow-networks 127.0.0.0/8.

Examples:

  hookline listen
  hookline listen --secret "$SECRET" --port 3000 --status 503`
}

// received is one request, as --json prints it.
type received struct {
	Time      time.Time `json:"time"`
	Verified  bool      `json:"verified"`
	Error     string    `json:"error,omitempty"`
	Status    int       `json:"status"`
	Path      string    `json:"path"`
	LogID     string    `json:"logId"`
	EventID   string    `json:"eventId"`
	EventType string    `json:"eventType"`
	Attempt   int       `json:"attempt"`
	// Data is the body, byte for byte.
	Data string `json:"data"`
}

func (c *listenCmd) Run(ctx context.Context) error {
	if c.Status < 200 || c.Status > 599 {
		return usagef("--status: %d is not between 200 and 599", c.Status)
	}
	secret := cmp.Or(c.Secret, signature.NewSecret(signature.Standard))
	verifier, err := client.NewVerifier(secret)
	if err != nil {
		return usagef("--secret: %w", err)
	}
	if c.Listen = strings.TrimSpace(c.Listen); !strings.Contains(c.Listen, ":") {
		c.Listen = "127.0.0.1:" + c.Listen
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another with --listen", err)
	}
	note("Listening on http://%s/", listener.Addr())
	if c.Secret == "" {
		note("Subscribe it with: hookline webhook add http://%s/ --secret %s", listener.Addr(), secret)
	}

	var printing sync.Mutex
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got := c.receive(verifier, w, r)
		printing.Lock()
		c.print(got)
		printing.Unlock()
		w.WriteHeader(got.Status)
		_, _ = io.WriteString(w, got.Error)
	})}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (c *listenCmd) receive(verifier *client.Verifier, w http.ResponseWriter, r *http.Request) received {
	got := received{
		Time: time.Now().UTC(), Status: c.Status, Path: r.URL.Path, LogID: r.Header.Get("Webhook-Id"),
		EventID: r.Header.Get("Hookline-Event-Id"), EventType: r.Header.Get("Hookline-Event-Type"),
	}
	got.Attempt, _ = strconv.Atoi(r.Header.Get("Hookline-Attempt"))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, client.MaxPayload))
	if err != nil {
		got.Status, got.Error = http.StatusBadRequest, err.Error()
	} else if err := verifier.Verify(r.Header, body); err != nil {
		got.Status, got.Error = http.StatusUnauthorized, err.Error()
	}
	if got.Verified = got.Error == ""; err == nil {
		got.Data = string(body)
	}
	return got
}

func (c *listenCmd) print(got received) {
	if c.JSON {
		_ = printJSONLine(got)
		return
	}
	what, verdict := "a request to "+got.Path, "signature verified"
	if got.EventType != "" {
		what = fmt.Sprintf("%s  event %s, attempt %d", got.EventType, got.EventID, got.Attempt)
	}
	if !got.Verified {
		verdict = "NOT VERIFIED: " + got.Error
	}
	fmt.Println(printable.Line(fmt.Sprintf("%s  %s  %s; answered %d", timeText(got.Time), what, verdict, got.Status)))
	printIndented(got.Data)
}
