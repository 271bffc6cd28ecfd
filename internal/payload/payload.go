// Package payload seals payloads, and finds what has been erased.
//
// A sealed payload is one message of HOOKLINE_PAYLOADS, and nothing else holds its salt. Its key comes
// from that salt and the server's payload key, and also encrypts the texts that can quote it, such as
// answers and transformed bodies. Facts, the work queue and the views hold only a reference and those texts.
// To overwrite that one message (shred.go) so leaves nothing to decrypt, even for whoever has the encryption key.
//
// An erasure is a rule in the registry. Every reader of facts applies it (fact.go), in either mode.
package payload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/vault"
)

// fetchBytes bounds the payloads that are asked for at once. More could make the connection a slow consumer.
const fetchBytes = 16 << 20

// ErrUnavailable marks a read that NATS did not answer.
var ErrUnavailable = errors.New("sealed payloads cannot be read")

// Store is safe for concurrent use.
type Store struct {
	broker   *broker.Broker
	registry *registry.Registry
	// key seals payloads, and subjectKey hashes subjects.
	key, subjectKey []byte
	// protecting and opening are the keys that were last used on HOOKLINE_EVENTS.
	protecting, opening atomic.Pointer[publishedKey]

	cache    cache
	fetching singleflight.Group
	room     *semaphore.Weighted
}

// Open generates the keys at the first start.
func Open(ctx context.Context, b *broker.Broker, r *registry.Registry, v *vault.Vault) (s *Store, err error) {
	s = &Store{broker: b, registry: r, room: semaphore.NewWeighted(fetchBytes)}
	if s.key, err = keyring.Key(ctx, b, v, "payloads"); err != nil {
		return nil, err
	}
	s.subjectKey, err = keyring.Key(ctx, b, v, "subjects")
	return s, err
}

// Seals reports whether a scheme's new events are to be sealed.
func (s *Store) Seals(scheme string) bool {
	owner, _ := s.registry.Scheme(scheme)
	return owner.Payloads == events.PayloadsSealed
}

// Ref names a sealed payload. It opens only in its own scheme.
type Ref struct {
	Scheme string
	events.Sealed
}

// Draft is a payload that is sealed, and not stored yet.
type Draft struct {
	*Content
	// Sealed gets its position from [Store.Write].
	Sealed *events.Sealed

	scheme string
	msg    *nats.Msg
}

// Write stores drafts, and returns once they are durable. Only then may a fact refer to them. It waits for room on the disk.
func (s *Store) Write(ctx context.Context, drafts ...*Draft) error {
	msgs := make([]*nats.Msg, len(drafts))
	for i, d := range drafts {
		msgs[i] = d.msg
	}
	written, err := s.broker.Room.Claim(ctx, msgs)
	if err != nil {
		return err
	}
	defer written(nil) // No reader copies them.
	acks, err := s.broker.Payloads.Write(ctx, msgs...)
	for i, ack := range acks {
		d := drafts[i]
		d.Sealed.Position, d.msg = ack.Sequence, nil
		s.cache.add(Ref{d.scheme, *d.Sealed}, d.Content)
	}
	return err
}

// Read returns nil for a payload that is gone. One that is erased may not be yet, so callers look for an erasure too.
func (s *Store) Read(ctx context.Context, ref Ref) (*Content, error) {
	if content := s.cache.get(ref); content != nil || ref.Position == 0 {
		return content, nil
	}
	// The requests of one event ask together, and none must fail because the first gave up.
	fetched := s.fetching.DoChan(fmt.Sprint(ref), func() (any, error) { return s.fetch(context.WithoutCancel(ctx), ref) })
	select {
	case result := <-fetched:
		content, _ := result.Val.(*Content)
		return content, result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Store) fetch(ctx context.Context, ref Ref) (*Content, error) {
	weight := int64(min(ref.Bytes, fetchBytes))
	if err := s.room.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	defer s.room.Release(weight)
	m, err := s.broker.Payloads.GetWritten(ctx, ref.Position)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil //nolint:nilnil // It is gone.
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	content := s.open(ref, broker.MessageOf(m))
	if content != nil {
		s.cache.add(ref, content)
	}
	return content, nil
}

// ReadAll is [Store.Read] for many. It leaves out those that are gone, and adds none to the cache.
func (s *Store) ReadAll(ctx context.Context, refs []Ref) (map[Ref]*Content, error) {
	found, wanted := make(map[Ref]*Content, len(refs)), map[uint64][]Ref{}
	for _, ref := range refs {
		if content := s.cache.get(ref); content != nil {
			found[ref] = content
		} else if !slices.Contains(wanted[ref.Position], ref) {
			wanted[ref.Position] = append(wanted[ref.Position], ref)
		}
	}
	err := s.broker.Payloads.Pick(ctx, slices.Sorted(maps.Keys(wanted)), func(m broker.Message) error {
		for _, ref := range wanted[m.Sequence] {
			if content := s.open(ref, m); content != nil {
				found[ref] = content
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return found, nil
}
