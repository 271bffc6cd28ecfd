// Package notifier mails a webhook's address when its deliveries fail.
//
// It reads the record into outboxes, one for each webhook and kind of mail,
// and sends from those. Reading never waits for SMTP, so an outage of the mail
// server holds back neither deliveries nor retention.
package notifier

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/mail"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
)

// DefaultFrom is the sender when none is given.
const DefaultFrom = "Hookline <hookline@localhost>"

// stopGrace is how long a stop waits for the mail on the wire, and then for
// the last save. Cutting either short repeats a mail at the next start.
const stopGrace = 2 * time.Second

var heloName = regexp.MustCompile(`^([\w-]+(\.[\w-]+)*\.?|\[([\d.]+|(?i:IPv6:[\da-f:.]+))\])$`)

// Config describes a notifier.
type Config struct {
	Broker   *broker.Broker
	Registry *registry.Registry
	// SMTPURL is smtp://[user:password@]host[:25] or smtps://[user:password@]host[:465].
	SMTPURL string
	// HELO is the name that greets the mail server; the machine's host name if empty.
	HELO string
	// From is [DefaultFrom] if empty.
	From string
	// Interval is how long a webhook's mails of a kind are gathered after one went out. Zero sends each.
	Interval time.Duration
	// TLS, if not nil, replaces the defaults, such as the system's roots.
	TLS *tls.Config
	Log zerolog.Logger
}

// Notifier sends mail. Only one may run on a record at a time.
type Notifier struct {
	cfg   Config
	relay *relay
	from  *mail.Address
}

// New checks cfg. It does not call the mail server, which may be down.
func New(cfg Config) (*Notifier, error) {
	if cfg.Broker == nil || cfg.Registry == nil {
		return nil, errors.New("the notifier needs a broker and a registry")
	}
	if cfg.Interval < 0 {
		return nil, fmt.Errorf("the mail interval %s is negative", cfg.Interval)
	}
	relay, from, err := cfg.addresses()
	if err != nil {
		return nil, err
	}
	return &Notifier{cfg: cfg, relay: relay, from: from}, nil
}

// CheckAddresses refuses a malformed SMTPURL, HELO or From, before anything is started.
func (cfg Config) CheckAddresses() error {
	_, _, err := cfg.addresses()
	return err
}

func (cfg Config) addresses() (*relay, *mail.Address, error) {
	relay, err := parseRelay(cfg.SMTPURL, cfg.TLS)
	if err != nil {
		return nil, nil, err
	}
	if relay.helo = strings.TrimSpace(cfg.HELO); relay.helo != "" && !heloName.MatchString(relay.helo) {
		return nil, nil, fmt.Errorf("the HELO name %.80q is neither a host name nor an address in brackets; write it like hooks.example.com or [192.0.2.1]", cfg.HELO)
	}
	from, err := mail.ParseAddress(cmp.Or(strings.TrimSpace(cfg.From), DefaultFrom))
	if err != nil {
		return nil, nil, fmt.Errorf("the sender %.80q is not one e-mail address; write it like hookline@example.com", cfg.From)
	}
	return relay, from, nil
}

// Prepare makes the record's present end the place where mail begins, unless
// mail was on already. Call it before taking traffic.
func (n *Notifier) Prepare(ctx context.Context) error {
	state, err := n.cfg.Broker.Log.State(ctx)
	if err != nil {
		return err
	}
	_, err = n.cfg.Broker.Once(ctx, broker.NotifierPosition, strconv.AppendUint(nil, state.LastSeq, 10))
	return err
}

// Run sends mail until ctx ends or the record cannot be read. It may then be called again.
func (n *Notifier) Run(ctx context.Context) error {
	if err := n.Prepare(ctx); err != nil {
		return err
	}
	p, err := loadPost(ctx, n.cfg.Broker, n.cfg.Interval)
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return n.read(running, p) })
	group.Go(func() error { return n.send(running, p) })
	group.Go(func() error { return n.keepSaved(running, p) })
	err = group.Wait()

	// A copy that lost its role would overwrite its successor's outboxes.
	if !errors.Is(context.Cause(ctx), broker.ErrLeadLost) {
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
		defer cancel()
		if err := p.save(last, n.cfg.Broker); err != nil {
			n.cfg.Log.Warn().Err(err).Msg("could not save the outboxes; the next start may repeat a mail")
		}
	}
	return err
}

// Off forgets the notifier's position, which would hold retention back, and
// the mail that still waits, which would be stale when mail is next turned on.
func Off(ctx context.Context, b *broker.Broker) error {
	if _, found, err := b.Position(ctx, broker.NotifierPosition); err != nil || !found {
		return err
	}
	stored, err := b.Values(ctx, outboxPrefix)
	if err != nil {
		return err
	}
	for key := range stored {
		if err := b.State.Delete(ctx, key); err != nil {
			return fmt.Errorf("remove %s: %w", key, err)
		}
	}
	if err := b.State.Delete(ctx, broker.NotifierPosition); err != nil {
		return fmt.Errorf("remove %s: %w", broker.NotifierPosition, err)
	}
	return nil
}
