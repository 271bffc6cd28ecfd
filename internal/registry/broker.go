package registry

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/hookline/hookline/events"
)

// Limits on the names in a broker's URL, in bytes.
const (
	MaxSubjectLength = 1024
	// MaxAMQPNameLength is the protocol's own, for a virtual host, an exchange and a routing key.
	MaxAMQPNameLength = 255
)

var brokerPorts = map[string]string{"nats": "4222", "tls": "4222", "amqp": "5672", "amqps": "5671"}

// Broker is what the URL of a NATS or AMQP webhook says, with its credentials in the clear.
type Broker struct {
	// Address is a host and a port.
	Address        string
	TLS            bool
	User, Password string
	// Token is the user part of a NATS URL that has no password. User is then empty.
	Token string
	// Subject is NATS's.
	Subject string
	// VHost, Exchange and RoutingKey are AMQP's. One of the last two may be empty.
	VHost, Exchange, RoutingKey string
}

// Broker returns nil unless w is of [events.KindNATS] or [events.KindAMQP]. The caller must not change it.
func (w *Webhook) Broker() *Broker { return w.prepared().broker }

func isBroker(target *url.URL) bool { return brokerPorts[target.Scheme] != "" }

// parseBroker reads a URL of which [isBroker] holds. Like [parseTarget], it quotes nothing.
func parseBroker(target *url.URL) (*Broker, error) {
	b := &Broker{
		Address: net.JoinHostPort(target.Hostname(), cmp.Or(target.Port(), brokerPorts[target.Scheme])),
		TLS:     isEncrypted(target.Scheme), User: target.User.Username(),
	}
	b.Password, _ = target.User.Password()
	switch {
	case strings.Contains(target.Host, ","):
		return nil, invalid("url: names several servers; give one")
	case target.Fragment != "":
		return nil, invalid("url: holds a #, which would cut it short; write it as %%23")
	}
	name := strings.TrimPrefix(target.Path, "/")
	if events.KindOf(target.Scheme) == events.KindAMQP {
		b.VHost = cmp.Or(name, "/")
		return b, b.readRouting(target.RawQuery)
	}
	if b.Subject = name; b.Password == "" {
		b.User, b.Token = "", b.User
	}
	if target.RawQuery != "" || target.ForceQuery {
		return nil, invalid("url: a NATS URL takes no query; write it like nats://host:4222/orders.created")
	}
	return b, checkSubject(b.Subject)
}

// checkSubject keeps a webhook from JetStream's API, from inboxes, and from publishing into a Hookline.
func checkSubject(subject string) error {
	switch {
	case subject == "":
		return invalid("url: names no subject; write it like nats://host:4222/orders.created")
	case strings.ContainsFunc(subject, isInvisible):
		return invalid("url: the subject holds a space, or a control or invisible character")
	case strings.ContainsAny(subject, "*>"):
		return invalid("url: the subject is a wildcard; name one subject, without * or >")
	case subject[0] == '$' || subject[0] == '_' || strings.HasPrefix(strings.ToLower(subject), "hookline."):
		return invalid(`url: the subject may not begin with "$", "_" or "hookline.", which NATS and Hookline keep for themselves`)
	case slices.Contains(strings.Split(subject, "."), ""):
		return invalid("url: the subject has an empty part; write it like orders.created")
	}
	return checkText("url: the subject", subject, MaxSubjectLength)
}

func (b *Broker) readRouting(rawQuery string) error {
	const example = "write it like amqp://host/vhost?exchange=orders&routingKey=created"
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return invalid("url: its query cannot be read; %s", example)
	}
	unset := map[string]*string{"exchange": &b.Exchange, "routingkey": &b.RoutingKey}
	for _, given := range slices.Sorted(maps.Keys(query)) {
		name := strings.ToLower(given)
		if unset[name] == nil || len(query[given]) > 1 {
			return invalid("url: its query takes only exchange and routingKey, once each; %s", example)
		}
		*unset[name] = query[given][0]
		delete(unset, name)
	}
	if b.Exchange == "" && b.RoutingKey == "" {
		return invalid("url: names neither an exchange nor a routingKey; %s", example)
	}
	return cmp.Or(checkText("url: the virtual host", b.VHost, MaxAMQPNameLength),
		checkText("url: the exchange", b.Exchange, MaxAMQPNameLength), checkText("url: the routingKey", b.RoutingKey, MaxAMQPNameLength))
}
