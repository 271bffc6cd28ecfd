// Package external connects to a NATS server that someone else runs, and checks that Hookline can work on it.
package external

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/certs"
)

// Flags name the server, for every command that connects to one.
type Flags struct {
	NATSURL   string `name:"nats-url" help:"Use this NATS server, or comma-separated cluster, instead of the embedded one: nats://user:password@host:4222, or tls://."`
	NATSCreds string `name:"nats-creds" help:"Credentials file for --nats-url."`
	NATSCA    string `name:"nats-ca" help:"PEM file of the authority that signed the certificate of --nats-url."`
	NATSCert  string `name:"nats-cert" help:"PEM file of a client certificate for --nats-url."`
	NATSKey   string `name:"nats-key" help:"PEM file of that certificate's key."`
	Replicas  int    `default:"1" help:"Copies of each stream, in a NATS cluster. Streams that have more keep them."`
}

// Tidy trims what people type and refuses what cannot work. It quotes no URL, which may hold a password.
func (f *Flags) Tidy() error {
	if f.Replicas < 1 || f.Replicas > 5 {
		return fmt.Errorf("--replicas: %d is not between 1 and 5", f.Replicas)
	}
	var servers []string
	for server := range strings.SplitSeq(f.NATSURL, ",") {
		if server = strings.TrimSpace(server); server == "" {
			continue
		}
		var cutAtComma bool
		if !strings.Contains(server, "://") {
			// In nats://user:12,34@host, the credentials of the second server are the rest of the first one's.
			cutAtComma = strings.Contains(server, "@") && len(servers) > 0 && !strings.Contains(servers[len(servers)-1], "@")
			server = "nats://" + server
		}
		u, err := url.Parse(server)
		if err != nil || cutAtComma || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) ||
			strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return errors.New("--nats-url cannot be read; write it like nats://user:password@host:4222, and percent-encode special characters in the password")
		}
		servers = append(servers, u.String())
	}
	f.NATSURL = strings.Join(servers, ",")
	if f.NATSURL == "" && (f.Replicas > 1 || f.NATSCreds+f.NATSCA+f.NATSCert+f.NATSKey != "") {
		return errors.New("--replicas, --nats-creds, --nats-ca, --nats-cert and --nats-key need --nats-url: the embedded server is a single node")
	}
	return nil
}

// Options returns the credentials and TLS settings for a connection.
func (f *Flags) Options() ([]nats.Option, error) {
	var options []nats.Option
	if f.NATSCreds != "" {
		if _, err := os.Stat(f.NATSCreds); err != nil {
			// Not the path: people paste the file's content here.
			return nil, fmt.Errorf("--nats-creds must name a file: %w", errors.Unwrap(err))
		}
		options = append(options, nats.UserCredentials(f.NATSCreds))
	}
	secure, err := certs.Client(f.NATSCA, f.NATSCert, f.NATSKey)
	if err != nil {
		return nil, fmt.Errorf("--nats-ca, --nats-cert, --nats-key: %w", err)
	}
	if secure != nil {
		options = append(options, nats.Secure(secure))
	}
	return options, nil
}

// Connect opens a connection that does not reconnect, for checks, upgrades and restores.
// Its name is not that of a running copy, which an upgrade waits for.
func (f *Flags) Connect(more ...nats.Option) (jetstream.JetStream, error) {
	options, err := f.Options()
	if err != nil {
		return nil, err
	}
	conn, err := nats.Connect(f.NATSURL, slices.Concat(options, more, []nats.Option{
		nats.Name("hookline-setup"), nats.CustomInboxPrefix(inboxPrefix), nats.NoReconnect(),
	})...)
	switch {
	case err == nil:
		return jetstream.New(conn)
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked):
		return nil, fmt.Errorf("NATS refused the credentials (%w); check the user and password in --nats-url, or --nats-creds", err)
	case isTLS(err):
		return nil, fmt.Errorf("connect to NATS: %w; check --nats-ca, --nats-cert and --nats-key", err)
	}
	return nil, fmt.Errorf("connect to --nats-url: %w", err)
}

// Optional is a subject that the user need not have the right to publish to.
type Optional struct {
	Subject string
	// Denied, unless nil, is called when NATS forbids it.
	Denied func()
}

// Use runs work on a connection of its own, and stops it at the first right that the user lacks.
func (f *Flags) Use(ctx context.Context, optional Optional, work func(context.Context, jetstream.JetStream) error) error {
	// NATS answers a forbidden request with silence, and says why on the side.
	ctx, deny := context.WithCancelCause(ctx)
	defer deny(nil)
	js, err := f.Connect(nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		switch denied := Denied(err); {
		case denied == nil:
		case !strings.Contains(err.Error(), strconv.Quote(optional.Subject)):
			deny(denied)
		case optional.Denied != nil:
			optional.Denied()
		}
	}))
	if err != nil {
		return err
	}
	defer js.Conn().Close()
	if err = work(ctx, js); err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func isTLS(err error) bool {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	op, isOp := errors.AsType[*net.OpError](err)
	return unverified || (isOp && op.Op == "remote error") || errors.Is(err, nats.ErrTLS) || errors.Is(err, nats.ErrSecureConnWanted)
}
