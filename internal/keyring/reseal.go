package keyring

import (
	"context"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/broker"
)

const (
	resealers       = 8
	operationHeader = "KV-Operation"
)

// bucket is one that holds sealed values.
type bucket struct {
	jetstream.KeyValue
	reseal func(ctx context.Context, all bool) error
}

func (r *rotator) buckets() []bucket {
	return []bucket{{r.broker.Config, r.Reseal}, {r.broker.State, r.resealState}}
}

// resealState moves the generated keys. With all, it also writes the bucket's other values again, unchanged.
func (m *Member) resealState(ctx context.Context, all bool) error {
	places, err := m.broker.Keys(ctx, m.broker.State)
	if err != nil {
		return err
	}
	stream, err := m.broker.JS.Stream(ctx, "KV_"+broker.StateBucket)
	if err != nil {
		return fmt.Errorf("open bucket %s: %w", broker.StateBucket, err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(resealers)
	for _, place := range places {
		if !all && !holdsKey(place) {
			continue
		}
		group.Go(func() error {
			err := m.resealPlace(ctx, stream, place, all)
			for broker.IsConflict(err) {
				err = m.resealPlace(ctx, stream, place, all)
			}
			if err != nil {
				return fmt.Errorf("reseal %s: %w", place, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func holdsKey(place string) bool {
	return place == placeOf(Audit) || strings.HasPrefix(place, keyPrefix)
}

func (m *Member) resealPlace(ctx context.Context, state jetstream.Stream, place string, always bool) error {
	stored, err := state.GetLastMsgForSubject(ctx, "$KV."+broker.StateBucket+"."+place)
	if err != nil {
		return err
	}
	again, moved := nats.NewMsg(stored.Subject), false
	again.Data = stored.Data
	if operation := stored.Header.Get(operationHeader); operation != "" { // The key was deleted.
		again.Header.Set(operationHeader, operation)
	} else if holdsKey(place) {
		moved, err = m.Vault.Reseal(place, &again.Data)
	}
	if err == nil && (moved || always) {
		_, err = m.broker.JS.PublishMsg(ctx, again, jetstream.WithExpectLastSequencePerSubject(stored.Sequence))
	}
	return err
}
