package registry

import (
	"context"

	"github.com/hookline/hookline/internal/quota"
)

// HoldChecks takes all the turns that a scheme can get, as its slow checks would.
func (r *Registry) HoldChecks(scheme string) { hold(r.checks.turns, scheme) }

// HoldAnnouncing does the same for its expressions on operational events.
func (r *Registry) HoldAnnouncing(scheme string) { hold(r.announcing, scheme) }

func hold(turns *quota.Pool[string], scheme string) {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	for turns.Take(ended, scheme, 1) == nil {
		continue
	}
}

// RemoveExpired is one sweep.
func (r *Registry) RemoveExpired(ctx context.Context) error { return r.removeExpired(ctx) }
