package notifier

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/broker"
)

const (
	outboxPrefix = "mail."
	// saveInterval bounds what a crash makes the notifier read again.
	saveInterval = time.Second
	// parallelSaves hides the round trips when thousands of webhooks fail together.
	parallelSaves = 16
)

func (t topic) key() string {
	return outboxPrefix + keyOf(t.Scheme) + "." + t.WebhookID.String() + "." + string(t.Kind)
}

func loadPost(ctx context.Context, b *broker.Broker, interval time.Duration) (*post, error) {
	position, _, err := b.Log.Resume(ctx, broker.NotifierPosition)
	if err != nil {
		return nil, err
	}
	stored, err := b.Values(ctx, outboxPrefix)
	if err != nil {
		return nil, err
	}
	p := newPost(interval)
	p.position, p.savedPosition = position, position
	for key, value := range stored {
		box := new(outbox)
		if err := json.Unmarshal(value, box); err != nil {
			return nil, fmt.Errorf("read %s: %w", key, err)
		}
		p.outboxes[box.Topic] = box
	}
	return p, nil
}

// keepSaved saves after each mail, so that a crash repeats few, and once a second.
func (n *Notifier) keepSaved(ctx context.Context, p *post) error {
	ticker := time.NewTicker(saveInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-p.departed:
		case <-ticker.C:
			n.skipOtherFacts(ctx, p)
		}
		if err := broker.Insist(ctx, n.cfg.Log, "save the outboxes", func() error { return p.save(ctx, n.cfg.Broker) }); err != nil {
			return err
		}
	}
}

// save writes the changed outboxes, then the position, and then removes the
// idle outboxes. In that order a crash between any two writes loses no fact
// and counts none twice.
func (p *post) save(ctx context.Context, b *broker.Broker) error {
	position, moved, changed, idle := p.snapshot(time.Now())
	err := p.each(changed, func(copied *outbox) error {
		encoded, err := json.Marshal(copied)
		if err == nil {
			_, err = b.State.Put(ctx, copied.Topic.key(), encoded)
		}
		return err
	}, func(copied, live *outbox) { live.savedVersion = copied.version })
	if err != nil {
		return err
	}
	if moved {
		if err := b.SavePosition(ctx, broker.NotifierPosition, position); err != nil {
			return err
		}
		p.mu.Lock()
		p.savedPosition = position
		p.mu.Unlock()
	}
	return p.each(idle, func(copied *outbox) error {
		return b.State.Delete(ctx, copied.Topic.key())
	}, func(copied, live *outbox) {
		if live.version == copied.version {
			delete(p.outboxes, live.Topic)
		}
	})
}

// snapshot copies what save writes. An idle outbox holds nothing that a later run needs.
func (p *post) snapshot(now time.Time) (position uint64, moved bool, changed, idle []outbox) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, box := range p.outboxes {
		switch {
		case box.version != box.savedVersion:
			copied := *box
			copied.Queue = slices.Clone(box.Queue)
			changed = append(changed, copied)
		case len(box.Queue) == 0 && p.rested(box, now) && box.Through <= p.position:
			idle = append(idle, *box)
		}
	}
	return p.position, p.position != p.savedPosition, changed, idle
}

// each calls write for every copy, and after a success done, with the lock held.
func (p *post) each(copies []outbox, write func(copied *outbox) error, done func(copied, live *outbox)) error {
	var group errgroup.Group
	group.SetLimit(parallelSaves)
	for i := range copies {
		copied := &copies[i]
		group.Go(func() error {
			if err := write(copied); err != nil {
				return fmt.Errorf("save %s: %w", copied.Topic.key(), err)
			}
			p.mu.Lock()
			defer p.mu.Unlock()
			done(copied, p.outboxes[copied.Topic])
			return nil
		})
	}
	return group.Wait()
}

// keyOf spells a scheme in a key, which cannot hold the ~ of the operator's scope.
func keyOf(scheme string) string { return strings.ReplaceAll(scheme, "~", "=") }
