package events

import "time"

// DefaultScheme exists from the first start.
const DefaultScheme = "default"

// AllSchemes is the scheme of a token that works in every one.
const AllSchemes = "*"

// Scheme is a tenant.
type Scheme struct {
	ID string `json:"id"`
	// UID is the owner's own id, in which letter case counts. Older facts lack it and Metadata.
	UID         *string   `json:"uid" required:"false"`
	Name        string    `json:"name"`
	Metadata    Metadata  `json:"metadata" required:"false"`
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
