package events

import (
	"time"

	"github.com/google/uuid"
)

// Scope is something that a token may do. No scope implies another.
type Scope string

// The scopes.
const (
	ScopeRead    Scope = "read"
	ScopePublish Scope = "publish"
	ScopeManage  Scope = "manage"
	// ScopeProvision creates, reads, changes and deletes schemes and event types. Only a token for all schemes can have it.
	ScopeProvision Scope = "provision"
	// ScopePoll fetches and acknowledges the messages of polled webhooks.
	ScopePoll Scope = "poll"
)

// Token describes an API token, without its text.
type Token struct {
	ID uuid.UUID `json:"id"`
	// SchemeID is a scheme's id or [AllSchemes].
	SchemeID    string     `json:"schemeId"`
	Name        string     `json:"name"`
	Scopes      []Scope    `json:"scopes"`
	ExpiresDate *time.Time `json:"expiresDate"`
	CreatedDate time.Time  `json:"createdDate"`
	// CreatedBy is nil if the admin made the token, or a version that kept no makers.
	CreatedBy *TokenMaker `json:"createdBy,omitempty"`
	// Link is set for the token of a portal link.
	Link bool `json:"link,omitzero"`
}

// TokenMaker is a token that made another. It may have been revoked since.
type TokenMaker struct {
	ID   uuid.UUID `json:"id"`
	Name string    `json:"name"`
}

// TokenCreated records a new token.
type TokenCreated struct {
	Token Token `json:"token"`
}

// TokenDeleted records that a token was revoked.
type TokenDeleted struct {
	Token Token `json:"token"`
}

// RetentionPurged records a run of the retention job that removed something.
type RetentionPurged struct {
	// Cutoff is the time before which an ended log's last change had to lie.
	Cutoff time.Time `json:"cutoff"`
	// Logs counts the logs removed.
	Logs int64 `json:"logs"`
	// ThroughSequence is the last position of HOOKLINE_LOG that the run covered.
	ThroughSequence uint64 `json:"throughSequence"`
}

// FactType implements [Data].
func (*TokenCreated) FactType() Type { return TypeTokenCreated }

// FactType implements [Data].
func (*TokenDeleted) FactType() Type { return TypeTokenDeleted }

// FactType implements [Data].
func (*RetentionPurged) FactType() Type { return TypeRetentionPurged }
