package keyring

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/vault"
)

// checkKey is where the state bucket holds the check, and the label of its seal.
const checkKey = "key-check"

// check is empty until the first rotation.
type check struct {
	// Previous is the id of the key that the last rotation left.
	Previous string `json:"previous"`
	Moving   bool   `json:"moving"`
}

type stage int

const (
	// unrotated means that no rotation concerns this copy's keys.
	unrotated stage = iota
	waiting
	moving
	done
)

// Ring is the encryption keys that one copy was given.
type Ring struct {
	// Vault opens with either key, and seals with the one that all copies have.
	Vault *vault.Vault
	// previous is nil unless it was given.
	next, previous *vault.Vault
}

// New takes --encryption-key, and --previous-encryption-key or "". Its errors name them.
func New(key, previous string) (_ *Ring, err error) {
	switch {
	case previous != "" && key == "":
		return nil, errors.New("--previous-encryption-key needs --encryption-key, which is the key to move to")
	case previous != "" && key == previous:
		return nil, errors.New("--previous-encryption-key is the same as --encryption-key; give a new --encryption-key")
	}
	r := &Ring{}
	if r.next, err = vault.New(key); err != nil {
		return nil, fmt.Errorf("--encryption-key: %w", err)
	}
	if r.Vault = r.next; previous == "" {
		return r, nil
	}
	if r.previous, err = vault.New(previous); err != nil {
		return nil, fmt.Errorf("--previous-encryption-key: %w", err)
	}
	r.Vault = vault.Both(r.next, r.previous)
	return r, nil
}

// Check refuses the wrong keys with [vault.ErrWrongKey]. It writes nothing, so it can come before an upgrade.
func (r *Ring) Check(ctx context.Context, js jetstream.JetStream) error {
	var stored jetstream.KeyValueEntry
	state, err := js.KeyValue(ctx, broker.StateBucket)
	if err == nil {
		stored, err = state.Get(ctx, checkKey)
	}
	switch {
	case errors.Is(err, jetstream.ErrBucketNotFound), errors.Is(err, jetstream.ErrKeyNotFound):
		return nil
	case err != nil:
		return fmt.Errorf("read %s: %w", checkKey, err)
	}
	_, err = r.stageOf(stored.Value())
	return err
}

// stageOf returns what a stored check means for this copy, or [vault.ErrWrongKey] with the remedy.
func (r *Ring) stageOf(sealed []byte) (stage, error) {
	if c, err := openCheck(r.next, sealed); err == nil {
		switch hasPrevious := r.previous != nil && r.previous.ID() == c.Previous; {
		case c.Moving && hasPrevious:
			return moving, nil
		case c.Moving:
			return 0, fmt.Errorf("%w: a rotation to this key has not finished; set --previous-encryption-key to the key that it began from", vault.ErrWrongKey)
		case hasPrevious:
			return done, nil
		}
		return unrotated, nil
	}
	if r.previous == nil {
		return 0, fmt.Errorf("%w; set --encryption-key to that one or, to replace it, give it as --previous-encryption-key", vault.ErrWrongKey)
	}
	switch c, err := openCheck(r.previous, sealed); {
	case err != nil:
		return 0, fmt.Errorf("%w, and neither is --previous-encryption-key; set one of them to it", vault.ErrWrongKey)
	case c.Moving:
		return 0, fmt.Errorf("%w: a rotation to the key given as --previous-encryption-key has not finished; start with the two keys of that rotation first", vault.ErrWrongKey)
	}
	return waiting, nil
}

func openCheck(v *vault.Vault, sealed []byte) (c check, _ error) {
	plain, err := v.Open(checkKey, sealed)
	if err == nil && len(plain) > 0 {
		err = json.Unmarshal(plain, &c)
	}
	return c, err
}

// sealCheck returns the check of a stage that is moving or done.
func (r *Ring) sealCheck(s stage) []byte {
	plain, _ := json.Marshal(check{Previous: r.previous.ID(), Moving: s == moving}) // Text and a flag.
	return r.next.Seal(checkKey, plain)
}
