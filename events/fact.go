package events

import (
	"errors"
	"time"

	"github.com/google/uuid"
)

// DataVersion is the version of the facts that this build writes. Adding a
// field or a type leaves it alone; changing a field's meaning raises it.
const DataVersion = 1

// ErrNewerFact is returned by [Decode] for a fact whose version is above
// [DataVersion]. Skipping such a fact would lose what it says, so readers stop.
var ErrNewerFact = errors.New("the fact was written by a newer version of Hookline")

// Fact is one immutable entry of the record.
type Fact struct {
	// ID stays the same when a fact is stored twice, as it can be after a crash.
	ID uuid.UUID
	// Time is when the thing happened, which can be before it was stored.
	Time time.Time
	// Scheme is the tenant, or [ServerScope].
	Scheme string
	// Subject is the id of the log, event, webhook, token or scheme.
	Subject string
	// Actor is the token that asked for the change; empty when Hookline acted alone.
	Actor string
	// Data is a pointer to one of this package's fact types.
	Data Data
}

// Data is the content of a fact.
type Data interface {
	FactType() Type
}

// New returns a fact with a fresh id that happened now.
func New(scheme, subject string, data Data) Fact {
	return Fact{ID: NewID(), Time: Now(), Scheme: scheme, Subject: subject, Data: data}
}

// Now returns the time at the record's precision: UTC, in whole microseconds.
func Now() time.Time { return Instant(time.Now()) }

// Instant brings t to the record's precision.
func Instant(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }

// NATSSubject returns the subject under which the record keeps f.
func (f Fact) NATSSubject() string { return LogSubject(f.Scheme, f.Data.FactType()) }
