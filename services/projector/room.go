package projector

import (
	"context"
	"math"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/views"
)

// withinRoom passes batches on to apply. While the views' disk is nearly full it does so
// in portions, each once there is room for it, and keeps the WAL small.
func (p *Projector) withinRoom(ctx context.Context, apply func([]broker.Message) error) func([]broker.Message) error {
	room := &p.cfg.Broker.Room
	return func(messages []broker.Message) error {
		if !p.cfg.Views.Local() || !room.Tight() {
			return apply(messages)
		}
		for len(messages) > 0 {
			var n, bytes int
			for portion := room.Portion(math.MaxInt); n < len(messages) && bytes < portion; n++ {
				bytes += len(messages[n].Data)
			}
			done, err := room.Admit(ctx, broker.ForViews, 2*bytes) // In the WAL, and in the database.
			if err != nil {
				return err
			}
			if err = apply(messages[:n]); err == nil && p.walIsInTheWay() {
				err = p.cfg.Views.Shrink(ctx)
			}
			if done(); err != nil {
				return err
			}
			messages = messages[n:]
		}
		return nil
	}
}

// walIsInTheWay reports whether the WAL's room is worth the slow queries that must start again to free it.
func (p *Projector) walIsInTheWay() bool {
	return p.cfg.Broker.Full.Load() || p.cfg.Views.WALBytes() > p.cfg.Broker.Room.Spare(broker.ForRequests)/4
}

// replaceDiverged is a rebuild that cannot be put off. If the disk does not hold both
// views, it switches to as much as it has built, and the rest takes the old ones' room.
func (p *Projector) replaceDiverged(ctx context.Context) error {
	if err := p.rebuild(ctx, nil, true); err != nil {
		return err
	}
	position, err := p.cfg.Views.Position(ctx)
	if err != nil {
		return err
	}
	behind, err := p.cfg.Broker.Log.DebtAfter(ctx, position)
	p.cfg.Broker.Room.Owe(broker.Projector, behind)
	return err
}

// checkRoomToRebuild ends a rebuild before its second copy of the views takes the disk's last room.
func (p *Projector) checkRoomToRebuild(next []views.Entry) error {
	var bytes int
	for _, entry := range next {
		switch data := entry.Fact.Data.(type) {
		case *events.DeliveryRequested:
			bytes += len(data.Payload) + len(data.EventPayload)
		case *events.EventUnmatched:
			bytes += len(data.Payload)
		}
	}
	if p.cfg.Views.Local() && p.cfg.Broker.Room.Spare(broker.ForCopies) < int64(bytes) {
		return broker.ErrFull
	}
	return nil
}
