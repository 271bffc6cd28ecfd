package registry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/internal/broker"
)

// recordInterval is how often facts are looked for that a failed or killed change left behind.
const recordInterval = 5 * time.Second

// watch loads the bucket, and then keeps the mirror current until Close.
func (r *Registry) watch(ctx context.Context) error {
	var following context.Context
	following, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	state, err := r.cfg.Broker.ConfigStream.State(ctx)
	if err != nil {
		return err
	}
	if state.Msgs > 0 {
		if err := r.cfg.Broker.ConfigStream.Follow(ctx, broker.Range{Through: state.LastSeq}, r.applyAll); err != nil {
			return err
		}
	}
	r.stopped.Go(func() {
		_ = broker.Insist(following, r.cfg.Log, "follow the registry", func() error {
			return r.cfg.Broker.ConfigStream.Follow(following, broker.Range{After: r.revision}, r.applyAll)
		})
	})
	r.stopped.Go(func() { r.recordLeftovers(following) })
	r.stopped.Go(func() { r.sweep(following) })
	return r.Sync(ctx)
}

func (r *Registry) applyAll(batch []broker.Message) error {
	defer r.advance()
	versions := r.decodeAll(batch)
	for i := range versions {
		if err := r.apply(&versions[i]); err != nil {
			return fmt.Errorf("read %s: %w", versions[i].key, err)
		}
	}
	return nil
}

// advance wakes all who wait for a revision.
func (r *Registry) advance() {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.advanced)
	r.advanced = make(chan struct{})
}

func (r *Registry) apply(v *version) error {
	if v.err != nil {
		return v.err
	}
	e := &v.value
	if v.hook != nil {
		v.hook.revision = v.Sequence
		if err := r.attachPolicy(v.hook, e.Webhook); err != nil {
			return err
		}
	}
	kind, name, _ := strings.Cut(v.key, ".")

	r.mu.Lock()
	notify := func() {}
	switch kind {
	case requestKind:
		r.putRequest(v.key, e.Request)
	case schemeKind:
		r.putScheme(name, e.Scheme)
		notify = r.putLimits(name, &e.entry, v.Sequence)
	case limitsKind:
		r.limits.putDefaults(&limitEntry{SchemeLimits: orZero(e.Limits), revision: v.Sequence})
	case erasureKind:
		notify = r.erasures.put(name, e.Erasure)
	case settingKind:
		if put(r.settings, name, e.Setting); name == PortalSetting {
			r.putPortal(e.Setting)
		}
	case policyKind:
		r.policies[name] = e.Policy
	case eventTypeKind:
		r.catalogue.put(name, e.EventType)
	case checkKind:
		r.checks.setting.Store(e.Check)
	case tokenKind:
		r.tokens.put(uuid.MustParse(name), e.Token)
	case webhookKind:
		scheme, id, _ := strings.Cut(name, ".")
		changed := WebhookKey{scheme, uuid.MustParse(id)}
		r.putWebhook(changed, v.hook)
		if onChange := r.onChange; onChange != nil {
			notify = func() { onChange(changed) }
		}
	}
	delete(r.unrecorded, v.key)
	if e.Unrecorded != nil {
		r.unrecorded[v.key] = v.Sequence
	}
	r.revision = v.Sequence
	r.mu.Unlock()
	notify()
	return nil
}

func put[V any](m map[string]V, key string, value *V) {
	if value == nil {
		delete(m, key)
		return
	}
	m[key] = *value
}

// Sync returns once this process sees every change that any other has answered.
// With the embedded server there is no other, and it costs nothing.
func (r *Registry) Sync(ctx context.Context) error {
	if !r.cfg.Broker.Shared() {
		return nil
	}
	state, err := r.cfg.Broker.ConfigStream.State(ctx)
	if err != nil {
		return err
	}
	return r.await(ctx, state.LastSeq)
}

var errBehind = errors.New("the registry's latest change has not arrived from NATS")

func (r *Registry) await(ctx context.Context, revision uint64) error {
	var timeout <-chan time.Time
	for {
		r.mu.RLock()
		reached, advanced := r.revision >= revision, r.advanced
		r.mu.RUnlock()
		if reached {
			return nil
		}
		if timeout == nil {
			timeout = time.After(10 * time.Second)
		}
		select {
		case <-advanced:
		case <-timeout:
			return errBehind
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *Registry) unrecordedKeys() map[string]uint64 {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return maps.Clone(r.unrecorded)
}

func (r *Registry) recordLeftovers(ctx context.Context) {
	var before map[string]uint64
	for broker.Sleep(ctx, recordInterval) == nil {
		now := r.unrecordedKeys()
		for key, revision := range now {
			if before[key] != revision {
				continue // Its change may still be running.
			}
			if err := r.change(ctx, key, nil); err != nil && ctx.Err() == nil {
				r.cfg.Log.Warn().Err(err).Str("key", key).Msg("could not record a change; trying again")
			}
		}
		before = now
	}
}
