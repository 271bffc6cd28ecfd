package events

import (
	"strings"
	"time"
)

// WebhookKind says how a webhook gets its events. Its URL decides that.
type WebhookKind string

// The kinds of webhook.
const (
	// KindHTTP is sent a POST, at http:// or https://.
	KindHTTP WebhookKind = "http"
	// KindNATS is published to a JetStream, at nats:// or tls://.
	KindNATS WebhookKind = "nats"
	// KindAMQP is published to a broker such as RabbitMQ, at amqp:// or amqps://.
	KindAMQP WebhookKind = "amqp"
	// KindPoll is sent nothing. Its receiver fetches the messages.
	KindPoll WebhookKind = "poll"
)

// PollURL is the URL of every webhook of [KindPoll].
const PollURL = "poll:"

// KindOf goes by a URL's scheme, in any letter case. It takes an unknown one for [KindHTTP].
func KindOf(url string) WebhookKind {
	scheme, _, _ := strings.Cut(url, ":")
	switch strings.ToLower(scheme) {
	case "nats", "tls":
		return KindNATS
	case "amqp", "amqps":
		return KindAMQP
	case "poll":
		return KindPoll
	default:
		return KindHTTP
	}
}

// Kind says how w gets its events.
func (w *Webhook) Kind() WebhookKind { return KindOf(w.URL) }

// OAuth2 is the client with whose credentials a webhook gets the access tokens for its requests.
type OAuth2 struct {
	TokenURL string `json:"tokenUrl"`
	ClientID string `json:"clientId"`
	// ClientSecret is [Masked] in facts and answers.
	ClientSecret string   `json:"clientSecret"`
	Scopes       []string `json:"scopes,omitempty"`
	Audience     string   `json:"audience,omitempty"`
}

// TLS is a webhook's own client certificate and authorities, in PEM.
type TLS struct {
	// Certificate may be followed by its chain.
	Certificate string `json:"certificate,omitempty"`
	// Key is [Masked] in facts and answers.
	Key string `json:"key,omitempty"`
	CA  string `json:"ca,omitempty"`
	// CertificateExpiresDate and CAExpiresDate are when the first certificate in each expires. A request cannot set them.
	CertificateExpiresDate *time.Time `json:"certificateExpiresDate,omitempty"`
	CAExpiresDate          *time.Time `json:"caExpiresDate,omitempty"`
}
