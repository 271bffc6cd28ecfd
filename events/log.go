package events

import (
	"time"

	"github.com/google/uuid"
)

// Status is where a log stands.
type Status string

// The statuses of a log. All but the first two mean that it has ended.
const (
	Pending   Status = "pending"
	Retrying  Status = "retrying"
	Delivered Status = "delivered"
	// Failed means that the policy called an outcome permanent, or that the transformation failed.
	Failed    Status = "failed"
	Exhausted Status = "exhausted"
	// Skipped means that the webhook was disabled.
	Skipped Status = "skipped"
	// Cancelled means that the webhook was deleted, or the payload erased.
	Cancelled Status = "cancelled"
)

// InProgress reports whether automatic attempts are still to come.
func (s Status) InProgress() bool { return s == Pending || s == Retrying }

// Log is one event's delivery to one webhook, as the REST API shows it.
type Log struct {
	ID        uuid.UUID `json:"id"`
	SchemeID  string    `json:"schemeId"`
	EventID   string    `json:"eventId"`
	EventType string    `json:"eventType"`
	// Data is exactly the bytes sent.
	Data                    string     `json:"data"`
	WebhookID               uuid.UUID  `json:"webhookId"`
	Webhook                 WebhookRef `json:"webhook"`
	PolicyRevision          string     `json:"policyRevision"`
	IsLastAttemptSuccessful bool       `json:"isLastAttemptSuccessful"`
	InProgress              bool       `json:"inProgress"`
	Status                  Status     `json:"status"`
	// Discarded is set when the policy allows no manual retry.
	Discarded       bool       `json:"discarded"`
	NextAttemptDate *time.Time `json:"nextAttemptDate"`
	// RetryRequestedDate is set while a manual retry waits or runs. [Fold] leaves it out,
	// since a log's own facts do not show that disabling its webhook has dropped one.
	RetryRequestedDate *time.Time `json:"retryRequestedDate,omitempty"`
	WebhookAttempts    []Attempt  `json:"webhookAttempts"`
	CreatedDate        time.Time  `json:"createdDate"`
	UpdatedDate        time.Time  `json:"updatedDate"`
	// ErasedDate is set once the data and the responses have been erased.
	ErasedDate *time.Time `json:"erasedDate,omitempty"`
	// Transformed means that Data is the result of the webhook's transformation.
	Transformed bool `json:"transformed,omitempty"`
	// TransformError says why that gave none. Such a log has nothing to retry.
	TransformError string `json:"transformError,omitempty"`
	// SubjectHash and Sealed are its request's, which a manual retry repeats, and so is
	// SealedData: transformed Data as it is stored. The API leaves them out.
	SubjectHash string  `json:"-"`
	Sealed      *Sealed `json:"-"`
	SealedData  string  `json:"-"`
}
