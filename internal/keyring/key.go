package keyring

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/vault"
)

// KeySize is in bytes.
const KeySize = 32

// Audit names the seed of the key that signs exports.
const Audit = "audit"

// keyPrefix is followed by a key's name, in the state bucket.
const keyPrefix = "key."

// Key returns the random key of this name, which is letters, digits, dashes and dots. The first call
// generates it, and all copies then get the same, also after the encryption key has been replaced.
// It asks NATS each time, so callers keep it.
func Key(ctx context.Context, b *broker.Broker, v *vault.Vault, name string) ([]byte, error) {
	key, place := make([]byte, KeySize), placeOf(name)
	_, _ = rand.Read(key) // It never fails.
	defer v.Hold()()
	sealed, err := b.Once(ctx, place, v.Seal(place, key))
	if err != nil {
		return nil, err
	}
	if key, err = v.Open(place, sealed); err != nil {
		return nil, fmt.Errorf("open the %s key: %w", name, err)
	}
	return key, nil
}

// placeOf returns where the state bucket holds a key, which is also the label of its seal.
func placeOf(name string) string {
	if name == Audit {
		return "audit-key" // Where the first release put it.
	}
	return keyPrefix + name
}
