package app

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/destination/poll"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
)

const (
	// MaxPollWait bounds [PollQuery.Wait].
	MaxPollWait = 5 * time.Minute
	// askAgainAfter bounds what a lost announcement costs, and how long a poll outlives its token or its webhook.
	askAgainAfter = time.Minute
	// shortestWait is what even a poll that does not wait gives messages that are on their way.
	shortestWait = time.Second
	// longWait and more ends on a whole second, a little early. Idle polls then end together, which costs a fraction of waking for each.
	longWait = 10 * time.Second
	// passingTime is what any poll has to get past messages that need no sending, since an empty page says that nothing waits.
	passingTime = 25 * time.Second
)

// PollQuery asks for a polled webhook's oldest messages.
type PollQuery struct {
	// Cursor, unless empty, acknowledges the page that it came with.
	Cursor   string
	PageSize int
	Wait     time.Duration
	// Stop ends the wait once it is closed.
	Stop <-chan struct{}
}

func (q PollQuery) stopped() bool {
	select {
	case <-q.Stop:
		return true
	default:
		return false
	}
}

// PollPage is the answer to a poll.
type PollPage struct {
	Messages []PollMessage `json:"messages" doc:"Oldest first. They come again until they are acknowledged."`
	Cursor   string        `json:"cursor" doc:"Give it with the next poll, to acknowledge these messages."`
}

// PollMessage is a log that waits for its poller.
type PollMessage struct {
	ID        uuid.UUID `json:"id" doc:"The log's id. It is the same whenever the message comes again."`
	EventID   string    `json:"eventId"`
	EventType string    `json:"eventType"`
	Data      string    `json:"data" doc:"The body, byte for byte: JSON in a string, as in a log."`
}

// Poll acknowledges what q's cursor names, and returns the oldest messages that are left, as soon as there are any or the wait is over.
func (a *App) Poll(ctx context.Context, who Caller, scheme string, id uuid.UUID, q PollQuery) (PollPage, error) {
	hook, err := a.polledWebhook(who, scheme, id)
	if err != nil {
		return PollPage{}, err
	}
	if q.Wait > MaxPollWait {
		return PollPage{}, invalid("wait: %s is over the limit of %s", policy.Duration(q.Wait), policy.Duration(MaxPollWait))
	}
	if q.Wait >= longWait {
		q.Wait = time.Until(time.Now().Add(q.Wait).Truncate(time.Second))
	}
	ask := poll.Ask{Webhook: hook.Key(), PageSize: q.PageSize}
	if ask.Cursor, err = poll.ParseCursor(hook, q.Cursor); err != nil {
		return PollPage{}, invalid("cursor: %v; nothing was acknowledged, and a poll without a cursor returns all that waits", err)
	}
	ready, stop := a.polls.Watch(ask.Webhook)
	defer stop()
	var page PollPage
	for began, again := time.Now(), false; ; again = true {
		answer, err := a.polls.Ask(ctx, ask, q.Stop)
		if err != nil && again && q.stopped() {
			return page, nil // The last answer stands, as it would have a moment earlier.
		}
		if errors.Is(err, poll.ErrUnanswered) {
			return PollPage{}, &Error{Kind: Unavailable, Cause: err, Detail: poll.ErrUnanswered.Error() + "; nothing is lost, so poll again with the same cursor"}
		} else if err != nil {
			return PollPage{}, err
		}
		page = PollPage{Cursor: answer.Cursor.Text(hook)}
		if page.Messages, err = a.openMessages(ctx, scheme, answer.Messages); err != nil || len(page.Messages) > 0 {
			return page, err
		}

		// A page of nothing but erased or ended deliveries is acknowledged here, to get at those behind it.
		ask.Cursor = answer.Cursor
		passing, wait := ask.Cursor != poll.Cursor{}, q.Wait
		if passing {
			wait = max(wait, passingTime)
		} else if answer.Soon {
			wait = max(wait, shortestWait)
		}
		left := wait - time.Since(began)
		if left <= 0 || (!passing && !awaitMessages(ctx, ready, q.Stop, left)) {
			return page, ctx.Err()
		}
		if err := a.recheck(ctx, who, scheme, Poll); err != nil {
			return PollPage{}, err
		}
		if hook, err = a.polledWebhook(who, scheme, id); err != nil {
			return PollPage{}, err
		}
	}
}

// awaitMessages reports whether to ask again.
func awaitMessages(ctx context.Context, ready poll.Announcements, stop <-chan struct{}, left time.Duration) bool {
	select {
	case <-ready:
		return true
	case <-time.After(min(left, askAgainAfter)):
		return left > askAgainAfter
	case <-stop:
	case <-ctx.Done():
	}
	return false
}

func (a *App) polledWebhook(who Caller, scheme string, id uuid.UUID) (*registry.Webhook, error) {
	hook, err := a.webhookFor(who, scheme, Poll, id)
	switch {
	case err != nil:
		return nil, err
	case hook.Kind() != events.KindPoll:
		return nil, refuse(Conflict, "webhook %s is sent its messages; to poll for them, set its url to %q", id, events.PollURL)
	case hook.Status == events.Disabled:
		return nil, refuse(Conflict, "webhook %s is disabled, and gets no messages until it is active again", id)
	}
	return hook, nil
}

// openMessages fills sealed payloads in, and leaves out the messages whose payload is gone.
func (a *App) openMessages(ctx context.Context, scheme string, messages []poll.Message) (opened []PollMessage, _ error) {
	var refs []payload.Ref
	for _, m := range messages {
		if m.Sealed != nil {
			refs = append(refs, payload.Ref{Scheme: scheme, Sealed: *m.Sealed})
		}
	}
	contents, err := a.cfg.Payloads.ReadAll(ctx, refs)
	if err != nil {
		return nil, err
	}
	for _, m := range messages {
		if m.Sealed != nil {
			ref := payload.Ref{Scheme: scheme, Sealed: *m.Sealed}
			content := contents[ref]
			if content == nil { // The cursor covers it all the same, so look as its acknowledgment will: that must not find it, and call it delivered.
				if content, err = a.cfg.Payloads.Read(ctx, ref); err != nil {
					return nil, err
				}
			}
			if content == nil {
				continue
			}
			m.Payload = content.Body(m.Payload)
		}
		opened = append(opened, PollMessage{ID: m.LogID, EventID: m.EventID, EventType: m.EventType, Data: m.Payload})
	}
	return opened, nil
}
