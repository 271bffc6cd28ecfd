package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

const eventsPath = "/api/Event"

// EventOutcome says what became of a published event.
type EventOutcome struct {
	ID       string `json:"id"`
	SchemeID string `json:"schemeId"`
	Type     string `json:"type"`
	// Status is queued, and then matched, unmatched or rejected. Reason explains the last two.
	Status string      `json:"status"`
	Reason string      `json:"reason,omitempty"`
	LogIDs []uuid.UUID `json:"logIds"`
	// NotMatched lists the webhooks whose filter kept the event from them.
	NotMatched []events.NotMatched `json:"notMatched"`
	Channels   []string            `json:"channels"`
	// Data is the payload, or the start of a rejected message.
	Data        string    `json:"data,omitempty"`
	CreatedDate time.Time `json:"createdDate"`
	// ErasedDate is set once the data and the reasons have been erased.
	ErasedDate *time.Time `json:"erasedDate,omitempty"`
}

// Event looks an event up by its id, from the moment in which it was accepted.
func (c *Client) Event(ctx context.Context, id string) (EventOutcome, error) {
	return call[EventOutcome](ctx, c, http.MethodGet, eventsPath+"/"+url.PathEscape(id), nil)
}

// ListEvents returns one page of the matched and unmatched events, newest first unless q sorts them.
func (c *Client) ListEvents(ctx context.Context, q Query) (Page[EventOutcome], error) {
	return list[EventOutcome](ctx, c, eventsPath, q)
}

// Events walks every event that q selects, a page at a time. An error ends the walk.
func (c *Client) Events(ctx context.Context, q Query) iter.Seq2[EventOutcome, error] {
	return walk[EventOutcome](ctx, c, eventsPath, q)
}
