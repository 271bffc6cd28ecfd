package events

import (
	"time"

	"github.com/hookline/hookline/policy"
)

// DefaultScheme exists from the first start.
const DefaultScheme = "default"

// AllSchemes is the scheme of a token that works in every one.
const AllSchemes = "*"

// Scheme is a tenant.
type Scheme struct {
	ID string `json:"id"`
	// UID is the owner's own id, in which letter case counts. Older facts lack it and Metadata.
	UID *string `json:"uid" required:"false"`
	// ImportedID is the id that it had in the system from which it was imported.
	ImportedID string   `json:"importedId,omitzero"`
	Name       string   `json:"name"`
	Metadata   Metadata `json:"metadata" required:"false"`
	// Status is empty in older facts, whose schemes were all active and had no limits.
	Status SchemeStatus `json:"status,omitzero"`
	// Limits are the scheme's own. LimitsInForce adds the server's defaults, and only the API's answers have it.
	Limits        SchemeLimits  `json:"limits" required:"false"`
	LimitsInForce *SchemeLimits `json:"limitsInForce,omitzero"`
	// DefaultPolicy and Retention take the place of the server's, unless they are nil.
	DefaultPolicy *policy.Policy   `json:"defaultPolicy" required:"false"`
	Retention     *policy.Duration `json:"retention" required:"false"`
	// Payloads is empty in older facts, whose schemes were all inline.
	Payloads    Payloads  `json:"payloads,omitzero"`
	CreatedDate time.Time `json:"createdDate"`
}

// SchemeCreated records a new scheme.
type SchemeCreated struct {
	Scheme Scheme `json:"scheme"`
}

// SchemeUpdated records a change, and the scheme after it.
type SchemeUpdated struct {
	Scheme Scheme `json:"scheme"`
}

// SchemeDeleted records a scheme's end. All its earlier facts are then removed.
type SchemeDeleted struct {
	Scheme Scheme `json:"scheme"`
}

// SettingChanged records a system setting's new value.
type SettingChanged struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// FactType implements [Data].
func (*SchemeCreated) FactType() Type { return TypeSchemeCreated }

// FactType implements [Data].
func (*SchemeUpdated) FactType() Type { return TypeSchemeUpdated }

// FactType implements [Data].
func (*SchemeDeleted) FactType() Type { return TypeSchemeDeleted }

// FactType implements [Data].
func (*SettingChanged) FactType() Type { return TypeSettingChanged }
