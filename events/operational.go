package events

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// OperationalPayload returns the body of an event that Hookline sends about
// itself. Its data is that of the fact which caused it.
func OperationalPayload(eventType string, cause Fact) ([]byte, error) {
	payload, err := json.Marshal(struct {
		Type      string    `json:"type"`
		Timestamp time.Time `json:"timestamp"`
		SchemeID  string    `json:"schemeId"`
		Subject   string    `json:"subject"`
		Data      Data      `json:"data"`
	}{eventType, cause.Time, cause.Scheme, cause.Subject, cause.Data}, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", eventType, err)
	}
	return payload, nil
}

// NewLog returns the delivery.requested fact that begins a log now, for an
// event that Hookline sends itself and that no stream holds.
func NewLog(scheme string, request Request) Fact {
	now := Now()
	id := DeriveID(now, 0, NewID())
	return Fact{ID: id, Time: now, Scheme: scheme, Subject: id.String(), Data: &DeliveryRequested{Request: request}}
}
