package contract

import "strings"

// Destination is the kind of place that a webhook's events go to.
type Destination string

// The kinds. HTTP is the zero value.
const (
	HTTP Destination = ""
	NATS Destination = "nats"
	AMQP Destination = "amqp"
	Poll Destination = "poll"
)

// DestinationOf goes by the scheme of a webhook's URL, and takes any that it does not know for HTTP.
func DestinationOf(url string) Destination {
	switch scheme, _, _ := strings.Cut(url, ":"); strings.ToLower(scheme) {
	case "nats", "tls":
		return NATS
	case "amqp", "amqps":
		return AMQP
	case "poll":
		return Poll
	default:
		return HTTP
	}
}
