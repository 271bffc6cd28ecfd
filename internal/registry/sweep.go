package registry

import (
	"context"
	"time"

	"github.com/hookline/hookline/internal/broker"
)

const sweepInterval = 10 * time.Minute

// sweep removes what is of no use once it has expired: idempotency keys, and the tokens of portal links.
func (r *Registry) sweep(ctx context.Context) {
	for {
		if err := r.removeExpired(ctx); err != nil && ctx.Err() == nil {
			r.cfg.Log.Warn().Err(err).Msg("could not remove the expired idempotency keys and portal links; trying again later")
		}
		if broker.Sleep(ctx, sweepInterval) != nil {
			return
		}
	}
}

func (r *Registry) removeExpired(ctx context.Context) error {
	for _, key := range r.expiredKeys() {
		err := r.change(ctx, key, func(e *entry) error {
			switch {
			case e.Request != nil && e.Request.expired():
				e.Request = nil
			case e.Token != nil: // It makes no fact: that of its creation says when it ended.
				e.Token = nil
			default:
				return errUnchanged
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Registry) expiredKeys() (keys []string) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	now := time.Now()
	for key, expires := range r.requests {
		if !now.Before(expires) {
			keys = append(keys, key)
		}
	}
	for id, token := range r.tokens.byID {
		if token.Link && token.expired() {
			keys = append(keys, tokenKey(id))
		}
	}
	return keys
}
