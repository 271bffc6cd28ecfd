package dispatcher

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/destination/poll"
	"github.com/hookline/hookline/internal/workqueue"
	"github.com/hookline/hookline/policy"
)

// stateReaders is how many of a page's logs have their state read at once.
const stateReaders = 8

// takeAsk answers a poll at once if its webhook has no deliveries, so that an idle poller costs no read.
func (p *partition) takeAsk(ask poll.Ask, answer func(poll.Answer)) {
	r := p.run
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case p.stopped() || !p.lease.Held():
		answer(poll.Answer{Failure: "its partition is changing hands"})
	case p.Status(ask.Webhook) == (workqueue.Status{}):
		answer(poll.Answer{})
	default:
		p.work.Go(func() {
			page, err := p.answer(ask)
			if err != nil {
				page = poll.Answer{Failure: err.Error()}
			}
			answer(page)
		})
	}
}

func (p *partition) answer(ask poll.Ask) (page poll.Answer, err error) {
	ctx, cancel := context.WithTimeout(p.taking, poll.AskTimeout)
	defer cancel()
	if err := p.run.Registry.Sync(ctx); err != nil { // The copy that asks may know of a pause or an erasure that this one does not.
		return page, err
	}
	for ask.Cursor != (poll.Cursor{}) {
		var rest poll.Cursor
		err := p.withBacklogs(ctx, ask.Webhook, func(t *pollTurn) (err error) {
			rest, err = t.acknowledge(ctx, ask.Cursor)
			return err
		})
		if ask.Cursor = rest; err != nil {
			return page, err
		}
	}
	err = p.withBacklogs(ctx, ask.Webhook, func(t *pollTurn) (err error) {
		page, err = t.page(ctx, ask.PageSize)
		return err
	})
	return page, err
}

// acknowledge records a successful attempt for each delivery that a cursor names, and that still waits.
//
// A crash brings back deliveries that had ended just before it. Where those may hide a bookmark's own, it finishes them and returns the bookmark.
func (t *pollTurn) acknowledge(ctx context.Context, cursor poll.Cursor) (rest poll.Cursor, _ error) {
	fronts, err := t.peek(ctx, func(from workqueue.Backlog) int { return int(cursor[from].Count) })
	if err != nil {
		return rest, err
	}
	var counts [workqueue.Sleeping]int
	for from, front := range fronts {
		if counts[from] = front.Find(cursor[from]); counts[from] == 0 {
			if counts[from], err = t.countEnded(ctx, front.Items); err != nil {
				return rest, err
			} else if counts[from] > 0 {
				rest[from] = cursor[from]
			}
		}
	}
	var items []*workqueue.Item
	for from, front := range fronts {
		items = append(items, front.Take(counts[from])...)
	}
	return rest, t.conclude(items, func(_ *job, attempt events.Attempt) *delivery.Result {
		attempt.ReasonPhrase = "Acknowledged by the poller"
		return &delivery.Result{Attempt: attempt, Outcome: policy.Outcome{Acknowledged: true}}
	})
}

// countEnded counts the first items that need no sending.
func (t *pollTurn) countEnded(ctx context.Context, items []*workqueue.Item) (_ int, err error) {
	for i, item := range items {
		e := entry{Item: item}
		if item.Fact != nil {
			if e.delivery, err = t.run.decode(item.Fact); err != nil {
				return 0, err
			}
		}
		if err := t.dropEnded(ctx, &e); err != nil || e.delivery != nil {
			return i, err
		}
	}
	return len(items), nil
}

func (t *pollTurn) peek(ctx context.Context, count func(workqueue.Backlog) int) (fronts [workqueue.Sleeping]*workqueue.Front, err error) {
	for from := range workqueue.Sleeping {
		if fronts[from], err = t.partition.Peek(ctx, t.key, from, count(from), poll.PageBytes); err != nil {
			break
		}
	}
	return fronts, err
}

// entry is an item of a page. Its delivery is nil if it needs no sending.
type entry struct {
	*workqueue.Item
	delivery *delivery.Delivery
}

// page reads the oldest deliveries, and leaves them where they are.
func (t *pollTurn) page(ctx context.Context, size int) (page poll.Answer, err error) {
	r := t.run
	r.mu.Lock()
	readable := t.readable(t.hook)
	page.Soon = !r.paused(t.hook) && (t.held.count > 0 || t.partition.Status(t.key).Live[workqueue.Sleeping] > 0)
	t.polling.announced = false // If this finds nothing, its poller must hear of what comes meanwhile.
	r.mu.Unlock()
	if !readable {
		return page, nil
	}
	fronts, err := t.peek(ctx, func(workqueue.Backlog) int { return size })
	if err != nil {
		return page, err
	}
	entries, cursor, err := r.merge(fronts, size)
	if err != nil {
		return page, err
	}
	var checking errgroup.Group
	checking.SetLimit(stateReaders)
	for i := range entries {
		checking.Go(func() error { return t.dropEnded(ctx, &entries[i]) })
	}
	if err := checking.Wait(); err != nil {
		return page, err
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.Origin, b.Origin) })
	for _, e := range entries {
		if d := e.delivery; d != nil {
			page.Messages = append(page.Messages, poll.Message{
				LogID: d.LogID, EventID: d.Request.EventID, EventType: d.Request.EventType, Payload: d.Request.Payload, Sealed: d.Request.Sealed,
			})
		}
	}
	page.Cursor = cursor
	return page, nil
}

// merge takes the oldest of the fronts' first items, again and again, until a page is full.
func (r *run) merge(fronts [workqueue.Sleeping]*workqueue.Front, size int) (entries []entry, cursor poll.Cursor, err error) {
	var taken [workqueue.Sleeping]int
	for room := poll.AnswerBytes(r.Broker); len(entries) < size; {
		var next entry
		var from int
		for i, front := range fronts {
			if rest := front.Items[taken[i]:]; len(rest) > 0 && (next.Item == nil || rest[0].Origin < next.Origin) {
				next.Item, from = rest[0], i
			}
		}
		if next.Item == nil {
			break
		}
		if next.Fact != nil {
			if next.delivery, err = r.decode(next.Fact); err != nil {
				return nil, cursor, err
			}
		}
		if room -= len(next.Fact); next.delivery != nil && next.delivery.Request.Sealed != nil {
			room -= next.delivery.Request.Sealed.Bytes
		}
		if room < 0 && len(entries) > 0 {
			break
		}
		entries = append(entries, next)
		taken[from]++
	}
	for from, front := range fronts {
		cursor[from] = front.Bookmark(taken[from])
	}
	return entries, cursor, nil
}

// dropEnded keeps a delivery out of a page if a step would not send it: it was erased, say, or acknowledged just before a crash.
func (t *pollTurn) dropEnded(ctx context.Context, e *entry) error {
	if e.delivery == nil {
		return nil
	}
	open, err := t.partition.Confirm(ctx, e.Item)
	if err != nil {
		return err
	}
	saved, _, err := t.partition.Load(ctx, e.delivery.LogID)
	if _, commands := delivery.Step(e.State.Merge(saved), t.pollInput(e.delivery), time.Now()); !open || commands[0].Action != delivery.Send {
		e.delivery = nil
	}
	return err
}

// servePolls takes the asks for the partition's webhooks until it stops taking.
func (p *partition) servePolls() {
	_ = broker.Insist(p.taking, p.run.Log, "listen for polls", func() error { return poll.Serve(p.taking, p.run.Broker, p.Number, p.takeAsk) })
}
