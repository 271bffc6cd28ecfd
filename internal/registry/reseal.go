package registry

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/vault"
)

// resealers is enough changes at once to share their fsyncs, and few enough to leave room for the API's.
const resealers = 32

// Reseal moves every secret to the key that the vault has switched to. With all, it also
// writes the entries that have nothing to move. Nothing else changes, and no fact is recorded.
func (r *Registry) Reseal(ctx context.Context, all bool) error {
	keys, err := r.cfg.Broker.Keys(ctx, r.cfg.Broker.Config)
	if err != nil {
		return err
	}
	group, resealing := errgroup.WithContext(ctx)
	group.SetLimit(resealers)
	for _, key := range keys {
		group.Go(func() error {
			if err := resealing.Err(); err != nil {
				return err
			}
			return r.change(resealing, key, func(e *entry) error {
				moved, err := e.reseal(r.cfg.Vault, key)
				if err == nil && !moved && !all {
					return errUnchanged
				}
				return err
			})
		})
	}
	return group.Wait()
}

// sealedValues returns, by its label, each value of the entry under key that the vault has sealed.
func (e *entry) sealedValues(key string) map[string]*[]byte {
	switch {
	case e.Webhook != nil:
		return map[string]*[]byte{key: &e.Webhook.Sealed}
	case e.Request == nil:
		return nil
	case e.Request.Action != nil:
		return map[string]*[]byte{key: &e.Request.Digest, memoLabel(key): &e.Request.Action.Memo}
	case e.Request.Created == nil || e.Request.Created.Webhook == nil:
		return map[string]*[]byte{key: &e.Request.Digest}
	}
	return map[string]*[]byte{key: &e.Request.Digest, e.Request.Target: &e.Request.Created.Webhook.Sealed}
}

func (e *entry) reseal(v *vault.Vault, key string) (moved bool, _ error) {
	for label, sealed := range e.sealedValues(key) {
		this, err := v.Reseal(label, sealed)
		if err != nil {
			return false, fmt.Errorf("reseal %s: %w", key, err)
		}
		moved = moved || this
	}
	return moved, nil
}
