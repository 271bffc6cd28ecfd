package client

import (
	"context"
	"net/http"
	"time"
)

// Erasure names a subject, or else up to 1,000 events.
type Erasure struct {
	SubjectID string   `json:"subjectId,omitzero"`
	EventIDs  []string `json:"eventIds,omitempty"`
}

// ErasureReceipt says what an erasure covers, and what is left of it.
type ErasureReceipt struct {
	// Events and Logs include those that were erased before.
	Events int `json:"events"`
	Logs   int `json:"logs"`
	// ErasedDate is the instant after which accepted events are not erased.
	ErasedDate time.Time `json:"erasedDate"`
	// Remains says in words what stays in the streams until PurgeDate.
	PurgeDate time.Time `json:"purgeDate"`
	Remains   string    `json:"remains"`
}

// Erase removes the payloads and answers of events for good, and cancels their deliveries that wait. It is safe to repeat.
func (c *Client) Erase(ctx context.Context, e Erasure) (ErasureReceipt, error) {
	return call[ErasureReceipt](ctx, c, http.MethodPost, "/api/Erasure", e)
}
