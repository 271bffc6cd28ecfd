package keyring

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/hookline/hookline/internal/broker"
)

// leasePrefix is followed by the ids of a copy's --encryption-key and of the key with which it seals, and a random name.
const leasePrefix = "keys."

// Member is a copy among those that share the streams. One goroutine uses it at a time.
type Member struct {
	*Ring
	broker *broker.Broker
	// stage is that of the check at revision.
	stage    stage
	revision uint64
	// lease says that this copy seals with the key whose id is announced.
	lease     *broker.Lease
	announced string
}

// Join tells the other copies of this one, and refuses the wrong keys as [Ring.Check] does.
// Only then may the ring's vault seal. The caller must call Leave.
func (r *Ring) Join(ctx context.Context, b *broker.Broker) (*Member, error) {
	m := &Member{Ring: r, broker: b}
	// First, so that a rotation either waits for this copy or shows in the check.
	err := m.announce(ctx)
	if err == nil {
		_, err = b.Once(ctx, checkKey, r.next.Seal(checkKey, nil))
	}
	if err == nil {
		err = m.refresh(ctx)
	}
	if err != nil {
		m.Leave()
		return nil, err
	}
	return m, nil
}

// Leave lets a rotation go on without this copy.
func (m *Member) Leave() {
	if m.lease != nil {
		m.lease.Release()
		m.lease = nil
	}
}

// refresh reads the check, and seals with the key that it names from then on.
func (m *Member) refresh(ctx context.Context) error {
	stored, err := m.broker.State.Get(ctx, checkKey)
	if err != nil {
		return fmt.Errorf("read %s: %w", checkKey, err)
	}
	if stored.Revision() > m.revision { // A leader that was cut off may have answered.
		if m.stage, err = m.stageOf(stored.Value()); err != nil {
			return err
		}
		m.revision = stored.Revision()
	}
	if m.stage != waiting {
		m.Vault.Switch()
	}
	return m.announce(ctx)
}

// announce takes a new lease if the last is lost or out of date.
func (m *Member) announce(ctx context.Context) error {
	sealing := m.Vault.ID()
	if m.lease != nil && m.lease.Held() && m.announced == sealing {
		return nil
	}
	lease, err := m.broker.Acquire(ctx, leasePrefix+m.next.ID()+"."+sealing+"."+rand.Text(), func(error) {})
	if err != nil {
		return fmt.Errorf("announce this copy's keys: %w", err)
	}
	m.Leave()
	m.lease, m.announced = lease, sealing
	return nil
}

// census counts the live copies: all, those that were given this one's --encryption-key, and those that seal with it too.
func (m *Member) census(ctx context.Context) (all, given, sealing int, _ error) {
	leases, err := m.broker.Leases(ctx, leasePrefix)
	id := m.next.ID() + "."
	for _, lease := range leases {
		if strings.HasPrefix(lease, id) {
			given++
		}
		if strings.HasPrefix(lease, id+id) {
			sealing++
		}
	}
	return len(leases), given, sealing, err
}

// advance stores the next stage, unless another copy has changed the check first.
func (m *Member) advance(ctx context.Context, to stage) error {
	if _, err := m.broker.State.Update(ctx, checkKey, m.sealCheck(to), m.revision); err != nil && !broker.IsConflict(err) {
		return fmt.Errorf("store %s: %w", checkKey, err)
	}
	return m.refresh(ctx)
}
