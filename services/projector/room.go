package projector

import (
	"context"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/views"
)

// withinRoom passes batches on to apply. While the views' disk is nearly full it does so
// in portions, each once there is room for it, and lets no WAL grow that would be copied later.
func (p *Projector) withinRoom(ctx context.Context, apply func([]broker.Message) error) func([]broker.Message) error {
	room := &p.cfg.Broker.Room
	return func(messages []broker.Message) error {
		if !p.cfg.Views.Local() || !room.Tight() {
			return apply(messages)
		}
		for len(messages) > 0 {
			var n, bytes int
			for portion := room.Portion(largestBatch); n < len(messages) && bytes < portion; n++ {
				bytes += len(messages[n].Data)
			}
			done, err := room.Admit(ctx, broker.ForViews, 2*bytes) // In the WAL, and in the database.
			if err != nil {
				return err
			}
			if err = apply(messages[:n]); err == nil {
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

// checkRoomToRebuild ends a rebuild before its second copy of the views takes the disk's last room.
func (p *Projector) checkRoomToRebuild(next []views.Entry) error {
	var bytes int
	for _, entry := range next {
		switch data := entry.Fact.Data.(type) {
		case *events.DeliveryRequested:
			bytes += len(data.Payload)
		case *events.EventUnmatched:
			bytes += len(data.Payload)
		}
	}
	if p.cfg.Views.Local() && p.cfg.Broker.Room.Spare(broker.ForCopies) < int64(bytes) {
		return broker.ErrFull
	}
	return nil
}

// largestBatch is that of [broker.Stream.FollowOwn], in bytes.
const largestBatch = 16 << 20
