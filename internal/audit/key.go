package audit

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/vault"
)

// OpenKey returns the key that signs exports, which all copies share.
func OpenKey(ctx context.Context, b *broker.Broker, v *vault.Vault) (ed25519.PrivateKey, error) {
	seed, err := keyring.Key(ctx, b, v, keyring.Audit)
	if err != nil {
		return nil, err
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

// PublicKey verifies exports. As text it is in base64.
type PublicKey [ed25519.PublicKeySize]byte

// PublicHalf returns what verifies key's signatures.
func PublicHalf(key ed25519.PrivateKey) PublicKey { return PublicKey(key[ed25519.SeedSize:]) }

func (k PublicKey) String() string { return base64.StdEncoding.EncodeToString(k[:]) }

// MarshalText implements [encoding.TextMarshaler].
func (k PublicKey) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText ignores white space around the key.
func (k *PublicKey) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(strings.TrimPrefix(string(text), byteOrderMark)))
	if err != nil || len(raw) != len(k) {
		return fmt.Errorf("%.60q is not a public key: that is 44 characters of base64, as `hookline audit key` prints them", text)
	}
	*k = PublicKey(raw)
	return nil
}
