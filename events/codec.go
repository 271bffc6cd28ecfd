package events

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	// Each delivery encodes three facts and decodes four. This library does that
	// in a third of the standard one's time, and a test holds the two to the same results.
	json "github.com/goccy/go-json"
	"github.com/google/uuid"
)

// cloudEvent is a fact on the wire. Scheme, Actor and DataVersion are extension attributes.
type cloudEvent struct {
	SpecVersion string    `json:"specversion"`
	ID          uuid.UUID `json:"id"`
	Source      string    `json:"source"`
	Type        Type      `json:"type"`
	Subject     string    `json:"subject"`
	Time        time.Time `json:"time"`
	Scheme      string    `json:"scheme"`
	Actor       string    `json:"actor,omitempty"`
	DataVersion int       `json:"dataversion"`
	Data        Data      `json:"data"`
}

// MarshalJSON returns f as a CloudEvent. Bytes that are not UTF-8, which a
// receiver's answer may hold, become U+FFFD.
func (f Fact) MarshalJSON() ([]byte, error) {
	// Escaping for HTML would make a payload up to six times larger.
	encoded, err := json.MarshalWithOption(&cloudEvent{
		SpecVersion: "1.0", ID: f.ID, Source: "/hookline/" + f.Scheme, Type: f.Data.FactType(),
		Subject: f.Subject, Time: f.Time.UTC(), Scheme: f.Scheme, Actor: f.Actor, DataVersion: DataVersion, Data: f.Data,
	}, json.DisableHTMLEscape())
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
	// The type says what the data is. Guessing it saves a pass over the payload.
	_, rest, _ := bytes.Cut(encoded, []byte(`"type":"`))
	guess, _, _ := bytes.Cut(rest, []byte(`"`))
	wire := cloudEvent{Data: NewData(Type(guess))}
	if json.Unmarshal(encoded, &wire) != nil || wire.Type != Type(guess) || wire.Type == "" || wire.DataVersion > DataVersion {
		wire = cloudEvent{Data: new(Unknown)}
		if err := json.Unmarshal(encoded, &wire); err != nil {
			return Fact{}, fmt.Errorf("decode fact: %w", err)
		}
		if wire.DataVersion > DataVersion {
			return Fact{}, fmt.Errorf("decode fact %s, version %d: %w", wire.ID, wire.DataVersion, ErrNewerFact)
		}
		wire.Data = NewData(wire.Type)
		if err := json.Unmarshal(encoded, &wire); err != nil {
			return Fact{}, fmt.Errorf("decode fact %s: %w", wire.ID, err)
		}
	}
	if wire.Type == "" || wire.Data == nil || !bytes.Contains(encoded, []byte(`"data"`)) {
		return Fact{}, errors.New("decode fact: it has no type or no data")
	}
	return Fact{ID: wire.ID, Time: wire.Time, Scheme: wire.Scheme, Subject: wire.Subject, Actor: wire.Actor, Data: wire.Data}, nil
}
