package events

import "cmp"

// SchemeStatus says whether a scheme takes events and sends them.
type SchemeStatus string

// The statuses.
const (
	SchemeActive SchemeStatus = "active"
	// SchemeSuspended refuses new events, and makes all deliveries wait.
	SchemeSuspended SchemeStatus = "suspended"
)

// SchemeLimits bound what one scheme may use. A nil field leaves it to the server's default, and zero means no limit.
type SchemeLimits struct {
	// EventsPerSecond allows a burst of one second.
	EventsPerSecond *float64 `json:"eventsPerSecond"`
	// Backlog is how many deliveries may wait before new events do.
	Backlog  *int `json:"backlog"`
	Webhooks *int `json:"webhooks"`
	// MaxConcurrency and DeliveriesPerSecond count the requests to all its webhooks together.
	MaxConcurrency      *int     `json:"maxConcurrency"`
	DeliveriesPerSecond *float64 `json:"deliveriesPerSecond"`
}

// Or returns l with its nil fields taken from fallback.
func (l SchemeLimits) Or(fallback SchemeLimits) SchemeLimits {
	return SchemeLimits{
		EventsPerSecond:     cmp.Or(l.EventsPerSecond, fallback.EventsPerSecond),
		Backlog:             cmp.Or(l.Backlog, fallback.Backlog),
		Webhooks:            cmp.Or(l.Webhooks, fallback.Webhooks),
		MaxConcurrency:      cmp.Or(l.MaxConcurrency, fallback.MaxConcurrency),
		DeliveriesPerSecond: cmp.Or(l.DeliveriesPerSecond, fallback.DeliveriesPerSecond),
	}
}
