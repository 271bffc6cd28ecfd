// Package vault encrypts secrets at rest, with AES-256-GCM.
package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"unicode/utf8"
)

// MinKeyLength is in characters. The key is not stretched, so it should be random.
const MinKeyLength = 32

// ErrWrongKey means that a value was sealed under another key or label, or was changed since.
var ErrWrongKey = errors.New("the encryption key is not the one that this data was stored with")

// Vault seals and opens values. It is safe for concurrent use.
type Vault struct{ aead cipher.AEAD }

// New derives the vault's key from any text of [MinKeyLength] or more characters.
func New(key string) (*Vault, error) {
	if length := utf8.RuneCountInString(key); length < MinKeyLength {
		return nil, fmt.Errorf("the encryption key has %d characters; it needs %d or more", length, MinKeyLength)
	}
	derived, err := hkdf.Key(sha256.New, []byte(key), nil, "hookline secrets v1", 32)
	if err != nil {
		return nil, fmt.Errorf("derive key: %w", err)
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, fmt.Errorf("derive key: %w", err)
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, fmt.Errorf("derive key: %w", err)
	}
	return &Vault{aead}, nil
}

// Seal encrypts plain. It opens only under the same label, so one webhook's
// secrets cannot be moved to another.
func (v *Vault) Seal(label string, plain []byte) []byte {
	return v.aead.Seal(nil, nil, plain, []byte(label)) //nolint:gosec // This AEAD draws its own random nonce.
}

// Open reverses Seal, or returns [ErrWrongKey].
func (v *Vault) Open(label string, sealed []byte) ([]byte, error) {
	plain, err := v.aead.Open(nil, nil, sealed, []byte(label))
	if err != nil {
		return nil, ErrWrongKey
	}
	return plain, nil
}
