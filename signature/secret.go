package signature

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strings"
)

const (
	secretPrefix     = "whsec_"
	privateKeyPrefix = "whsk_"
	publicKeyPrefix  = "whpk_"
)

var errEmptySecret = errors.New("secret: is empty")

// NewSecret returns 32 random bytes as whsec_..., or for Ed25519 a private key
// as whsk_....
func NewSecret(m Method) string {
	var seed [ed25519.SeedSize]byte
	rand.Read(seed[:])
	return SecretFromSeed(m, seed)
}

// SecretFromSeed is [NewSecret] with random bytes that the caller has drawn.
func SecretFromSeed(m Method, seed [ed25519.SeedSize]byte) string {
	if m == Ed25519 {
		return privateKeyPrefix + base64.StdEncoding.EncodeToString(ed25519.NewKeyFromSeed(seed[:]))
	}
	return secretPrefix + base64.StdEncoding.EncodeToString(seed[:])
}

// IsEncodedKey reports whether secret is marked as a key in base64, by whsec_ or whsk_.
func IsEncodedKey(secret string) bool {
	return strings.HasPrefix(secret, secretPrefix) || strings.HasPrefix(secret, privateKeyPrefix)
}

// PublicKey returns the whpk_... key that verifies an Ed25519 webhook's
// requests. For other methods it returns "".
func PublicKey(m Method, secret string) (string, error) {
	if m != Ed25519 {
		return "", nil
	}
	key, err := privateKey(secret)
	if err != nil {
		return "", err
	}
	return publicKeyPrefix + base64.StdEncoding.EncodeToString(key[ed25519.SeedSize:]), nil
}

// StandardKey returns the bytes that key the standard v1 signature: what
// follows whsec_ if that is valid base64, else the secret's own text.
func StandardKey(secret string) []byte {
	if encoded, ok := strings.CutPrefix(secret, secretPrefix); ok {
		if key, err := base64.StdEncoding.DecodeString(encoded); err == nil && len(key) > 0 {
			return key
		}
	}
	return []byte(secret)
}

// StandardKeys returns [StandardKey], and then the decoded key if secret is base64 in a form that
// StandardKey takes for text: without whsec_, without its padding, or in the URL alphabet.
// A receiver's library may have decoded it.
func StandardKeys(secret string) [][]byte {
	keys := [][]byte{StandardKey(secret)}
	encoded, marked := strings.CutPrefix(strings.TrimSpace(secret), secretPrefix)
	if marked {
		encoded = fromURLAlphabet.Replace(encoded)
	}
	if key := decodeKey(encoded); len(key) > 0 && !bytes.Equal(key, keys[0]) {
		keys = append(keys, key)
	}
	return keys
}

var fromURLAlphabet = strings.NewReplacer("-", "+", "_", "/")

// decodeKey reads base64 whatever its padding. It returns nil for other text.
func decodeKey(encoded string) []byte {
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(encoded), "="))
	if err != nil {
		return nil
	}
	return key
}

// privateKey takes whsk_ with a seed, or with a seed and its public key. Other
// text is hashed into a seed, so a webhook can change method and keep its secret.
func privateKey(secret string) (ed25519.PrivateKey, error) {
	encoded, ok := strings.CutPrefix(secret, privateKeyPrefix)
	switch {
	case secret == "":
		return nil, errEmptySecret
	case strings.HasPrefix(secret, publicKeyPrefix):
		return nil, errors.New("secret: whpk_ marks a public key; signing needs the private key, which starts with whsk_")
	case !ok:
		seed := sha256.Sum256([]byte(secret))
		return ed25519.NewKeyFromSeed(seed[:]), nil
	}
	raw := decodeKey(encoded)
	if len(raw) != ed25519.SeedSize && len(raw) != ed25519.PrivateKeySize {
		return nil, errors.New("secret: whsk_ must be followed by the base64 of a 32-byte or 64-byte Ed25519 private key")
	}
	key := ed25519.NewKeyFromSeed(raw[:ed25519.SeedSize])
	if !bytes.HasPrefix(key, raw) {
		return nil, errors.New("secret: the public half of the whsk_ key does not belong to its seed")
	}
	return key, nil
}
