package server

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/external"
	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/natsd"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/services/ingest/source"
	"github.com/hookline/hookline/services/notifier"
)

// Settings are those of `hookline serve`. The tags are the one source of its
// flags, environment variables, configuration keys and docs/settings.md.
type Settings struct {
	DataDir    string `default:"./hookline-data" help:"Holds the embedded JetStream store, the SQLite views and generated credentials."`
	Listen     string `default:"127.0.0.1:8080" help:"Address of the REST API, the console and metrics."`
	NATSListen string `name:"nats-listen" default:"127.0.0.1:4222" help:"Client address of the embedded NATS server, or off."`
	TLSCert    string `name:"tls-cert" help:"PEM file of a certificate, with which both listeners require TLS."`
	TLSKey     string `name:"tls-key" help:"PEM file of that certificate's key."`

	AdminToken            string `help:"Token that works in every scheme. Generated at the first start unless given."`
	NATSPublisherPassword string `name:"nats-publisher-password" help:"Password of the NATS user publisher. Generated at the first start unless given."`
	NATSAuditorPassword   string `name:"nats-auditor-password" help:"Password of the NATS user auditor. Generated at the first start unless given."`
	EncryptionKey         string `help:"Encrypts webhooks' credentials and sealed payloads at rest: 32 or more characters. Generated at the first start unless given."`
	PreviousEncryptionKey string `help:"The key until now, beside a new --encryption-key. Everything moves to the new one once all copies have it."`

	external.Flags
	Source      []string `placeholder:"STREAM:SUBJECT" help:"Also take events from a stream on --nats-url, such as ORDERS:app.{scheme}.{type}."`
	DatabaseURL string   `name:"database-url" help:"Keep the views in PostgreSQL (postgres://...) instead of SQLite in the data dir."`
	Services    []string `default:"ingest,dispatcher,projector,query,notifier" help:"The services that this process runs."`
	Durability  string   `default:"disk" help:"disk: accepted means fsynced. os: accepted means written, safe from a crash of the process but not a power cut."`

	DefaultPolicy   string   `default:"loyale" help:"Policy of webhooks that are saved without one: a preset's name or a file."`
	DefaultPayloads string   `default:"inline" help:"How new schemes store payloads and answers: inline, or sealed, which encrypts them."`
	AllowNetworks   []string `help:"CIDRs exempt from the address guard, such as 127.0.0.0/8."`
	DeliveryProxy   string   `help:"Send every delivery through this http, https or socks5 proxy."`
	DeliveryCA      string   `name:"delivery-ca" help:"PEM file of authorities to trust for receivers, beside the system's."`
	DeliveryCert    string   `help:"PEM file of a client certificate, for receivers that ask for one."`
	DeliveryKey     string   `help:"PEM file of that certificate's key."`

	OTLPEndpoint string   `name:"otlp-endpoint" help:"Send traces to this OTLP/HTTP collector, such as http://collector:4318. Off unless given."`
	OTLPHeaders  []string `name:"otlp-headers" help:"Headers for the collector, each as name=value."`

	SMTPURL      string          `name:"smtp-url" help:"Mail server: smtp://host:25 or smtps://user:pass@host. Without it no mail is sent."`
	SMTPHELO     string          `name:"smtp-helo" help:"Name with which to greet the mail server, such as hooks.example.com. The machine's host name unless given."`
	MailFrom     string          `help:"Sender of mail."`
	MailInterval policy.Duration `default:"15m" help:"After a webhook's first mail of a kind, further ones are gathered this long. 0 sends each."`

	WebhookLogRetention policy.Duration `default:"30d" help:"How long ended logs are kept, unless the WebhookLogRetention setting says otherwise."`
	RetentionInterval   policy.Duration `default:"1h" help:"How often the retention job runs."`
	DedupeWindow        policy.Duration `default:"1h" help:"How long an event id is remembered."`
	MaxPayload          Size            `default:"1MiB" help:"Largest payload, up to 3MiB. Lowered, with a warning, to what an external NATS can carry."`
}

// The services' names.
const (
	serviceIngest     = "ingest"
	serviceDispatcher = "dispatcher"
	serviceProjector  = "projector"
	serviceQuery      = "query"
	serviceNotifier   = "notifier"
)

var allServices = []string{serviceIngest, serviceDispatcher, serviceProjector, serviceQuery, serviceNotifier}

// largestPayload leaves room for the fact that holds it, in the embedded server's largest message.
const largestPayload = natsd.MaxMessage * 3 / 8

// Size is a number of bytes, written like 512KiB or 1MB.
type Size int

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(strings.TrimSpace(string(text)))
	if err != nil || bytes > 1<<30 {
		return fmt.Errorf("%q is not a size; write it like 512KiB or 1MiB", text)
	}
	*s = Size(bytes)
	return nil
}

func (s Size) String() string { return humanize.IBytes(uint64(s)) } //nolint:gosec // Never negative.

func word(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// Validate tidies what people type, and refuses what cannot work, naming the flag.
func (s *Settings) Validate() error {
	var services []string
	for _, name := range s.Services {
		switch name = word(name); {
		case name == "all":
			services = append(services, allServices...)
		case slices.Contains(allServices, name):
			services = append(services, name)
		case name != "":
			return fmt.Errorf("--services: %q is not a service; use any of %s", name, strings.Join(allServices, ","))
		}
	}
	s.Services, s.Durability = services, word(s.Durability)
	s.Listen, s.NATSListen, s.AdminToken = strings.TrimSpace(s.Listen), word(s.NATSListen), strings.TrimSpace(s.AdminToken)
	s.DefaultPayloads = word(s.DefaultPayloads)
	if _, err := events.ParsePayloads(s.DefaultPayloads); err != nil {
		return fmt.Errorf("--default-payloads: %w", err)
	}
	if err := s.Tidy(); err != nil {
		return err
	}

	switch mappings, err := s.mappings(); {
	case err != nil:
		return err
	case len(mappings) > 0 && s.NATSURL == "":
		return errors.New("--source needs --nats-url: it names a stream on that server")
	case len(s.Services) == 0:
		return errors.New("--services: name at least one")
	case s.Durability != "disk" && s.Durability != "os":
		return fmt.Errorf("--durability: %q is neither disk nor os", s.Durability)
	case s.MaxPayload < 1 || s.MaxPayload > largestPayload:
		return fmt.Errorf("--max-payload: %s is not between 1 byte and %s", s.MaxPayload, Size(largestPayload))
	case s.DedupeWindow.Std() < 100*time.Millisecond:
		return fmt.Errorf("--dedupe-window: %s is under 100ms", s.DedupeWindow)
	case s.WebhookLogRetention <= 0 || s.RetentionInterval <= 0:
		return errors.New("--webhook-log-retention and --retention-interval must be above zero")
	case s.MailInterval < 0:
		return errors.New("--mail-interval must not be negative")
	case s.runs(serviceQuery) && !s.runs(serviceProjector) && s.DatabaseURL == "" && s.NATSURL != "":
		return errors.New("--services: query without projector needs --database-url, since no other process can fill this one's SQLite")
	}
	return s.checkParts()
}

// checkParts refuses what a service would, before the data dir is touched.
func (s *Settings) checkParts() error {
	if _, err := policy.Load(s.DefaultPolicy); err != nil && s.runs(serviceQuery) {
		return fmt.Errorf("--default-policy: %w", err)
	}
	if _, err := guard.New(s.AllowNetworks); err != nil {
		return fmt.Errorf("--allow-networks: %w", err)
	}
	if _, err := keyring.New(s.EncryptionKey, s.PreviousEncryptionKey); err != nil && s.EncryptionKey+s.PreviousEncryptionKey != "" {
		return err
	}
	if s.SMTPURL != "" {
		return notifier.Config{SMTPURL: s.SMTPURL, HELO: s.SMTPHELO, From: s.MailFrom}.CheckAddresses()
	}
	return nil
}

func (s *Settings) runs(service string) bool { return slices.Contains(s.Services, service) }

func (s *Settings) mappings() (all []source.Mapping, err error) {
	for _, text := range s.Source {
		if strings.TrimSpace(text) == "" {
			continue
		}
		mapping, err := source.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("--source: %w", err)
		}
		all = append(all, mapping)
	}
	return all, nil
}
