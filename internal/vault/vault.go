// Package vault encrypts secrets at rest, with AES-256-GCM.
package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

// MinKeyLength is in characters. The key is not stretched, so it should be random.
const MinKeyLength = 32

// ErrWrongKey means that a value was sealed under another key or label, or was changed since.
var ErrWrongKey = errors.New("the encryption key is not the one that this data was stored with")

type key struct {
	aead cipher.AEAD
	id   string
}

// Vault seals and opens values. It is safe for concurrent use.
type Vault struct {
	// keys are those that open, newest first.
	keys    []*key
	sealing atomic.Pointer[key]
	// storing is held for reading while a sealed value is on its way to the store.
	storing sync.RWMutex
}

// New derives the vault's key from any text of [MinKeyLength] or more characters.
func New(text string) (*Vault, error) {
	if length := utf8.RuneCountInString(text); length < MinKeyLength {
		return nil, fmt.Errorf("the encryption key has %d characters; it needs %d or more", length, MinKeyLength)
	}
	k, err := derive(text)
	if err != nil {
		return nil, fmt.Errorf("derive key: %w", err)
	}
	return of(k), nil
}

func derive(text string) (*key, error) {
	secret, err := hkdf.Key(sha256.New, []byte(text), nil, "hookline secrets v1", 32)
	if err != nil {
		return nil, err
	}
	id, err := hkdf.Key(sha256.New, []byte(text), nil, "hookline key id v1", 16)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(secret)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &key{aead, hex.EncodeToString(id)}, err
}

func of(keys ...*key) *Vault {
	v := &Vault{keys: keys}
	v.sealing.Store(keys[len(keys)-1])
	return v
}

// Both returns a vault that opens what either has sealed. It seals as previous does, until [Vault.Switch].
func Both(next, previous *Vault) *Vault { return of(next.keys[0], previous.keys[0]) }

// ID tells the key that seals from any other, and does not give it away.
func (v *Vault) ID() string { return v.sealing.Load().id }

// Seal encrypts plain. It opens only under the same label, so one webhook's
// secrets cannot be moved to another.
func (v *Vault) Seal(label string, plain []byte) []byte {
	return v.sealing.Load().aead.Seal(nil, nil, plain, []byte(label))
}

// Open reverses Seal, or returns [ErrWrongKey].
func (v *Vault) Open(label string, sealed []byte) ([]byte, error) {
	plain, _, err := v.open(label, sealed)
	return plain, err
}

func (v *Vault) open(label string, sealed []byte) ([]byte, *key, error) {
	for _, k := range v.keys {
		if plain, err := k.aead.Open(nil, nil, sealed, []byte(label)); err == nil {
			return plain, k, nil
		}
	}
	return nil, nil, ErrWrongKey
}

// Reseal moves a value from the previous key to the next, if the vault has switched, and reports whether it did.
func (v *Vault) Reseal(label string, sealed *[]byte) (moved bool, _ error) {
	if len(v.keys) == 1 || v.sealing.Load() != v.keys[0] {
		return false, nil
	}
	plain, under, err := v.open(label, *sealed)
	if err != nil || under == v.keys[0] {
		return false, err
	}
	*sealed = v.Seal(label, plain)
	return true, nil
}

// Hold keeps [Vault.Switch] waiting until release, so that a value is stored
// before its key is given up. Calls must not be nested.
func (v *Vault) Hold() (release func()) {
	v.storing.RLock()
	return v.storing.RUnlock
}

// Switch makes the next key the one that seals.
func (v *Vault) Switch() {
	if v.sealing.Load() != v.keys[0] {
		v.storing.Lock()
		defer v.storing.Unlock()
		v.sealing.Store(v.keys[0])
	}
}
