package events

import (
	"fmt"
	"strings"
	"time"
)

// Payloads says how a scheme's payloads and answers are stored.
type Payloads string

// The ways to store them.
const (
	// PayloadsInline puts a payload in each fact that needs it.
	PayloadsInline Payloads = "inline"
	// PayloadsSealed stores it once, encrypted, and puts a [Sealed] in the facts.
	PayloadsSealed Payloads = "sealed"
)

// ParsePayloads ignores letter case and the space around text.
func ParsePayloads(text string) (Payloads, error) {
	mode := Payloads(strings.ToLower(strings.TrimSpace(text)))
	if mode != PayloadsInline && mode != PayloadsSealed {
		return "", fmt.Errorf("%.40q is neither inline nor sealed", text)
	}
	return mode, nil
}

// PayloadStream holds the sealed payloads. Only Hookline can open them.
const PayloadStream = "HOOKLINE_PAYLOADS"

// HeaderSubjectID says whom an event that is published over NATS is about.
const HeaderSubjectID = "Hookline-Subject-Id"

// MaxSubjectIDLength is in bytes.
const MaxSubjectIDLength = 256

// CheckSubjectID refuses text that cannot say whom an event is about. The error does not quote it, since it may be recorded.
func CheckSubjectID(id string) error {
	if checkName("", id, MaxSubjectIDLength) != nil {
		return fmt.Errorf("must be 1 to %d bytes of UTF-8, without control or invisible characters", MaxSubjectIDLength)
	}
	return nil
}

// Privacy is part of each fact that holds an event's content, or an answer to it. It is empty for an inline event without a subject.
type Privacy struct {
	// SubjectHash is a keyed hash of the event's subjectId.
	SubjectHash string `json:"subjectHash,omitempty"`
	// Sealed takes the payload's place. The fact's texts that could quote the payload are then encrypted with it.
	Sealed *Sealed `json:"sealed,omitempty"`
	// ErasedDate is set where the content is left out because it was erased.
	ErasedDate *time.Time `json:"erasedDate,omitempty"`
}

// Sealed refers to an encrypted payload. It is zero for one that was erased before it could be stored.
type Sealed struct {
	// Position is in [PayloadStream].
	Position uint64 `json:"position"`
	// Bytes is the payload's length.
	Bytes int `json:"bytes"`
	// Digest is of the payload, with a salt that is erased with it.
	Digest string `json:"digest"`
}

// PayloadErased records an erasure: of a subject's events, or else of those with some ids.
type PayloadErased struct {
	SubjectHash string   `json:"subjectHash,omitempty"`
	EventIDs    []string `json:"eventIds,omitempty"`
	// ErasedDate is by the clock that dates events. Those accepted after it are not erased.
	ErasedDate time.Time `json:"erasedDate"`
}

// FactType implements [Data].
func (*PayloadErased) FactType() Type { return TypePayloadErased }
