// Package projector folds the record into the views, and rebuilds them.
package projector

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/services/projector/ledger"
)

// linger lets most logs' facts meet in one batch, so that their rows are written once.
const linger = 100 * time.Millisecond

// Config holds what a projector reads and writes.
type Config struct {
	Broker   *broker.Broker
	Registry *registry.Registry
	Payloads *payload.Store
	Views    *views.Store
	Log      zerolog.Logger
}

// Projector keeps the views up with the record.
type Projector struct {
	cfg    Config
	ledger ledger.Ledger
}

// New checks cfg.
func New(cfg Config) (*Projector, error) {
	if cfg.Broker == nil || cfg.Registry == nil || cfg.Payloads == nil || cfg.Views == nil {
		return nil, errors.New("the projector needs a broker, a registry, payloads and views")
	}
	return &Projector{cfg: cfg, ledger: ledger.Ledger{Broker: cfg.Broker}}, nil
}

// Run follows the record from the views' position until ctx ends or something
// fails, after which it can be called again. It first rebuilds views that hold
// facts which the record has lost. It stops at a fact of a newer version, with
// [events.ErrNewerFact].
func (p *Projector) Run(ctx context.Context) error {
	if err := p.cfg.Registry.Sync(ctx); err != nil {
		return err
	}
	diverged, err := p.diverged(ctx)
	if err == nil && diverged {
		p.cfg.Log.Warn().Msg("the views hold facts that the record does not, as after a power cut or a restore; rebuilding them")
		err = p.replaceDiverged(ctx)
	}
	if err == nil {
		err = p.ledger.Restore(ctx, p.cfg.Views)
	}
	if err != nil {
		return err
	}
	position, err := p.cfg.Views.Position(ctx)
	if err != nil {
		return err
	}
	return p.cfg.Broker.Log.FollowOwn(ctx, position, linger, p.withinRoom(ctx, func(messages []broker.Message) error {
		entries, stop := p.decode(ctx, messages)
		if len(entries) > 0 {
			if err := p.cfg.Views.ApplyAfter(ctx, position, entries); err != nil {
				return err
			}
			position = entries[len(entries)-1].Sequence
		}
		return stop
	}))
}

// diverged compares facts as well as positions, because a record that lost
// its end may have grown past the views again before the projector starts.
func (p *Projector) diverged(ctx context.Context) (bool, error) {
	at, err := p.cfg.Views.Checkpoint(ctx)
	if err != nil || at.Sequence == 0 {
		return false, err
	}
	msg, err := p.cfg.Broker.Log.GetMsg(ctx, at.Sequence)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		state, err := p.cfg.Broker.Log.State(ctx)
		return state.LastSeq < at.Sequence, err // Otherwise the fact was purged.
	}
	if err != nil {
		return false, fmt.Errorf("read the record at %d: %w", at.Sequence, err)
	}
	fact, _ := events.Decode(msg.Data) // What is no fact has the zero id, in the views too.
	return fact.ID != at.FactID, nil
}

// decode returns the entries before the first fact of a newer version, and that fact's error.
// It marks those of erased events, so that views which are still being filled never show their content.
func (p *Projector) decode(ctx context.Context, messages []broker.Message) ([]views.Entry, error) {
	entries := make([]views.Entry, 0, len(messages))
	var facts decoder
	for _, m := range messages {
		fact, err := facts.decode(m.Data)
		if errors.Is(err, events.ErrNewerFact) {
			return entries, fmt.Errorf("upgrade this copy to go past position %d: %w", m.Sequence, err)
		}
		if err != nil {
			// No later version will read it either, so stopping would freeze the views for good.
			p.cfg.Log.Error().Err(err).Uint64("sequence", m.Sequence).Msg("skipped a message in the record that is not a fact")
		}
		if _, isErasure := fact.Data.(*events.PayloadErased); isErasure {
			if err := p.cfg.Registry.Sync(ctx); err != nil {
				return entries, err
			}
		}
		p.cfg.Payloads.Mark(fact)
		entries = append(entries, views.Entry{Sequence: m.Sequence, Fact: fact, Carried: m.Header.Get(events.HeaderCarriedFrom) != ""})
	}
	return entries, nil
}
