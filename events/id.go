package events

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/google/uuid"
)

// NewID returns a fresh UUIDv7.
func NewID() uuid.UUID { return uuid.Must(uuid.NewV7()) }

// DeriveID returns the UUIDv7 for what the message at a stream position means
// to one owner: a webhook's log of an event, or with [uuid.Nil] the event
// itself. The same message always gives the same id, so a fan-out that a crash
// repeats makes no second log. Ids sort by stored, to the microsecond.
func DeriveID(stored time.Time, sequence uint64, owner uuid.UUID) uuid.UUID {
	var seed [24]byte
	binary.BigEndian.PutUint64(seed[:], sequence)
	copy(seed[8:], owner[:])
	sum := sha256.Sum256(seed[:])

	micros := uint64(stored.UnixMicro())
	const version7, variant = 0x7000, 0x80
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:], micros/1000<<16|version7|micros%1000*4096/1000)
	copy(id[8:], sum[:])
	id[8] = id[8]&0x3f | variant
	return id
}
