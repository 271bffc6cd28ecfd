package registry

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/hookline/hookline/events"
)

// suitKind refuses the clean fields that have no use with the draft's URL.
func (d *Draft) suitKind() error {
	target, err := parseTarget(d.URL)
	if err != nil {
		return err
	}
	kind := events.KindOf(d.URL)
	switch {
	case d.OAuth2 != nil && kind != events.KindHTTP:
		return invalid("oauth2: works only with an https:// or http:// url; remove it")
	case d.OAuth2 != nil && target.User.String() != "":
		return invalid("oauth2: sets the Authorization header, and so do the credentials in url; remove one of them")
	case d.OAuth2 != nil && strings.EqualFold(d.Signature.Header(), "Authorization"):
		return invalid("oauth2: sets the Authorization header, and so does signature; remove one of them")
	case d.TLS != nil && !d.usesTLS(target):
		return invalid("tls: has no use unless url begins with https://, tls:// or amqps://; change the url, or remove tls")
	case kind == events.KindNATS && isNATSHeader(d.Signature.Header()):
		return invalid("signature: a Nats-* header would instruct the receiver's server; choose another")
	case kind == events.KindPoll && len(d.Headers) > 0:
		return invalid("headers: have no use with the url %s, which is sent nothing; remove them", events.PollURL)
	}
	for _, name := range slices.Sorted(maps.Keys(d.Headers)) {
		switch {
		case kind == events.KindNATS && isNATSHeader(name):
			return invalid("headers[%.80q]: a Nats-* header would instruct the receiver's server, and cannot be set", name)
		case kind == events.KindAMQP && len(name) > MaxAMQPNameLength:
			return invalid("headers[%.80q]: the name has %d bytes; AMQP's limit is %d", name, len(name), MaxAMQPNameLength)
		case kind == events.KindAMQP && isContentType(name) && len(d.Headers[name]) > MaxAMQPNameLength:
			return invalid("headers[%q]: the value has %d bytes; AMQP's limit is %d", name, len(d.Headers[name]), MaxAMQPNameLength)
		case d.OAuth2 != nil && strings.EqualFold(name, "Authorization"):
			return invalid("headers[%q]: oauth2 sets this header; remove one of them", name)
		}
	}
	return nil
}

func (d *Draft) usesTLS(target *url.URL) bool {
	return isEncrypted(target.Scheme) || (d.OAuth2 != nil && strings.HasPrefix(strings.ToLower(d.OAuth2.TokenURL), "https:"))
}

func isEncrypted(scheme string) bool {
	return scheme == "https" || scheme == "tls" || scheme == "amqps"
}

func isNATSHeader(name string) bool { return strings.HasPrefix(strings.ToLower(name), "nats-") }

// ConnectionID names what a webhook's connections and access tokens depend on: which webhook
// it is, its URL, and its OAuth2 and TLS settings. No two webhooks share one.
func (w *Webhook) ConnectionID() string { return w.prepared().connectionID() }

func (w *Webhook) digestConnection() string {
	parts := []string{w.Key().String(), w.CreatedDate.UTC().String(), w.secrets.URL, w.secrets.ClientSecret, w.secrets.TLSKey}
	if c := w.OAuth2; c != nil {
		parts = append(parts, c.TokenURL, c.ClientID, strings.Join(c.Scopes, " "), c.Audience)
	}
	if w.TLS != nil {
		parts = append(parts, w.TLS.Certificate, w.TLS.CA)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}
