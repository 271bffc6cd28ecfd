package events

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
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

// attributes are a CloudEvent without its data. Scheme, Actor and DataVersion
// are extension attributes.
type attributes struct {
	SpecVersion string    `json:"specversion"`
	ID          uuid.UUID `json:"id"`
	Source      string    `json:"source"`
	Type        Type      `json:"type"`
	Subject     string    `json:"subject"`
	Time        time.Time `json:"time"`
	Scheme      string    `json:"scheme"`
	Actor       string    `json:"actor,omitempty"`
	DataVersion int       `json:"dataversion"`
}

// MarshalJSON returns f as a CloudEvent. Bytes that are not UTF-8, which a
// receiver's answer may hold, become U+FFFD.
func (f Fact) MarshalJSON() ([]byte, error) {
	wire := struct {
		attributes
		Data Data `json:"data"`
	}{attributes{
		SpecVersion: "1.0", ID: f.ID, Source: "/hookline/" + f.Scheme, Type: f.Data.FactType(),
		Subject: f.Subject, Time: f.Time.UTC(), Scheme: f.Scheme, Actor: f.Actor, DataVersion: DataVersion,
	}, f.Data}
	encoded, err := json.Marshal(&wire, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err != nil {
		return nil, fmt.Errorf("encode fact: %w", err)
	}
	return encoded, nil
}

// UnmarshalJSON is [Decode] for use inside other JSON values.
func (f *Fact) UnmarshalJSON(encoded []byte) (err error) {
	*f, err = Decode(encoded)
	return err
}

// Decode reads a fact. One of a type that this build does not know comes back
// with [*Unknown] as its data.
func Decode(encoded []byte) (Fact, error) {
	var wire struct {
		attributes
		Data jsontext.Value `json:"data"`
	}
	if err := json.Unmarshal(encoded, &wire); err != nil {
		return Fact{}, fmt.Errorf("decode fact: %w", err)
	}
	if wire.DataVersion > DataVersion {
		return Fact{}, fmt.Errorf("decode fact %s, version %d: %w", wire.ID, wire.DataVersion, ErrNewerFact)
	}
	if wire.Type == "" {
		return Fact{}, errors.New("decode fact: it has no type")
	}
	data := NewData(wire.Type)
	if err := json.Unmarshal(wire.Data, data); err != nil {
		return Fact{}, fmt.Errorf("decode fact %s: %w", wire.ID, err)
	}
	return Fact{ID: wire.ID, Time: wire.Time, Scheme: wire.Scheme, Subject: wire.Subject, Actor: wire.Actor, Data: data}, nil
}
