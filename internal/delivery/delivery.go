package delivery

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

// Delivery is what one fact asks for: a log's automatic attempts, or one manual attempt.
type Delivery struct {
	// ID is the fact's, which is the log's unless the delivery is manual.
	ID, LogID     uuid.UUID
	Scheme, Actor string
	// Requested is when the event was accepted, or the manual retry asked for.
	Requested time.Time
	Request   *events.Request
	// Manual is nil for automatic attempts.
	Manual *events.DeliveryRetryRequested
}

// Of returns the delivery that a fact asks for.
func Of(fact events.Fact) (*Delivery, error) {
	d := &Delivery{ID: fact.ID, Scheme: fact.Scheme, Actor: fact.Actor, Requested: fact.Time}
	switch data := fact.Data.(type) {
	case *events.DeliveryRequested:
		d.Request = &data.Request
	case *events.DeliveryRetryRequested:
		d.Request, d.Manual = &data.Request, data
	}
	var ok bool
	if d.LogID, ok = fact.LogID(); !ok || d.Request == nil {
		return nil, fmt.Errorf("fact %s asks for no delivery", fact.ID)
	}
	return d, nil
}

// Decode is [Of] for a fact as it is stored.
func Decode(encoded []byte) (*Delivery, error) {
	fact, err := events.Decode(encoded)
	if err != nil {
		return nil, err
	}
	return Of(fact)
}

func (d *Delivery) fact(id uuid.UUID, at time.Time, data events.Data) events.Fact {
	return events.Fact{ID: id, Time: at, Scheme: d.Scheme, Subject: d.LogID.String(), Data: data}
}
