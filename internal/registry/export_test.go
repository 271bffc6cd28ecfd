package registry

import "context"

// HoldChecks takes all the turns that a scheme can get, as its slow checks would.
func (r *Registry) HoldChecks(scheme string) {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	for r.checks.turns.Take(ended, scheme, 1) == nil {
		continue
	}
}

// RemoveExpired is one sweep.
func (r *Registry) RemoveExpired(ctx context.Context) error { return r.removeExpired(ctx) }
