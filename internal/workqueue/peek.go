package workqueue

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
)

// Front is the start of a backlog, read without taking it. Until it is
// dropped, no other may be read for its webhook, and [Partition.Drain] may not run.
type Front struct {
	// Items are in nobody's hands: they may be read and confirmed, but not finished or moved.
	Items []*Item

	partition *Partition
	subject   *subject
	messages  []broker.Message
}

// Peek reads the first count items of a backlog, or fewer once they hold bytes. The backlog keeps them.
func (p *Partition) Peek(ctx context.Context, key registry.WebhookKey, from Backlog, count, bytes int) (*Front, error) {
	p.mu.Lock()
	sub, before := p.unreadSubject(key, from)
	p.mu.Unlock()
	f, reached := &Front{partition: p, subject: sub}, before.read
	for reached < before.last && len(f.Items) < count && bytes > 0 {
		batch, err := p.cfg.Broker.Retry.Next(ctx, sub.name, reached, min(count, before.live)-len(f.Items), bytes)
		if err != nil {
			return nil, err
		}
		if len(batch) == 0 {
			reached = before.last
		}
		p.mu.Lock()
		for _, m := range batch {
			if reached = m.Sequence; m.Sequence <= before.last && !p.spent(m.Sequence) {
				f.Items, f.messages, bytes = append(f.Items, p.item(sub, m)), append(f.messages, m), bytes-len(m.Data)
			}
		}
		p.mu.Unlock()
	}
	if sub != nil && len(f.Items) == 0 && reached >= before.last {
		p.mu.Lock()
		defer p.mu.Unlock()
		sub.read = before.last
		p.tidy(sub)
	}
	return f, nil
}

// Take takes the first count items out of the backlog, as [Partition.Drain] would. It may be called once.
func (f *Front) Take(count int) (items []*Item) {
	if count == 0 {
		return nil
	}
	p := f.partition
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range f.messages[:count] {
		if it := p.take(f.subject, m); it != nil {
			items = append(items, it)
		}
	}
	f.subject.read = f.messages[count-1].Sequence
	p.tidy(f.subject)
	return items
}

// Bookmark names the first items of a backlog, so that any later owner can find them again, and never takes others for them.
//
// A position would not do: the queue can be filled anew, in another order, and a restore has positions used again.
type Bookmark struct {
	Count uint16
	// Last is a digest of the last one's message. While that is stored, all that is before it in its backlog is among the items.
	Last uint64
	// All is a digest of their facts, which stay the same when the queue is filled anew.
	All uint64
}

// Bookmark names the first count items.
func (f *Front) Bookmark(count int) (b Bookmark) {
	for i := range count {
		b = f.past(b, i)
	}
	return b
}

// Find returns how many of the first items a bookmark names. That is none if it cannot be sure.
func (f *Front) Find(wanted Bookmark) int {
	var b Bookmark
	for i := range f.Items {
		if b = f.past(b, i); b.Last == wanted.Last || b.All == wanted.All {
			return i + 1
		}
	}
	return 0
}

// past digests the item's fact and not the message's: a late message has the same as the one queued in its place.
func (f *Front) past(b Bookmark, index int) Bookmark {
	m := f.messages[index]
	return Bookmark{Count: b.Count + 1, Last: digest(m.Sequence, []byte(labelOf(m).Run)), All: digest(b.All, f.Items[index].Fact)}
}

func digest(number uint64, data []byte) uint64 {
	sum := sha256.New()
	_, _ = fmt.Fprintln(sum, number)
	sum.Write(data)
	return binary.BigEndian.Uint64(sum.Sum(nil))
}
