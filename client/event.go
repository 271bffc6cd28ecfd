package client

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/hookline/hookline/events"
)

// Event is what a publisher sends.
type Event struct {
	// ID is unique in the scheme: within the server's dedupe window, a second
	// event with it is dropped. If it is empty, one is generated, which covers
	// the client's own retries but not a second call.
	ID   string
	Type string
	// Data is one JSON value. REST cannot carry white space before or after it.
	Data []byte
	// Channels add the webhooks that have one of them. Those without channels get the event either way.
	Channels []string
	// SubjectID says whom the event is about, so that [Client.Erase] finds it. It may be empty.
	SubjectID string
}

// Receipt says that an event is durable.
type Receipt struct {
	ID string `json:"id"`
	// Duplicate means that the server had it already, perhaps from a try whose answer was lost.
	Duplicate bool `json:"duplicate"`
}

// Publisher is a [*Client] or a [*NATSPublisher].
type Publisher interface {
	Publish(ctx context.Context, event Event) (Receipt, error)
	PublishBatch(ctx context.Context, batch []Event) ([]Receipt, error)
}

// Validate refuses what every server would, naming the field. The limit on size is the server's own.
func (e Event) Validate() error {
	if err := events.CheckEventType(strings.TrimSpace(e.Type)); err != nil {
		return fmt.Errorf("type: %w", err)
	}
	if err := events.CheckEventID(strings.TrimSpace(e.ID)); err != nil {
		return fmt.Errorf("id: %w", err)
	}
	if err := events.CheckPayload(e.Data, math.MaxInt); err != nil {
		return fmt.Errorf("data: %w", err)
	}
	if _, err := events.CleanChannels(e.Channels); err != nil {
		return fmt.Errorf("channels: %w", err)
	}
	if subject := strings.TrimSpace(e.SubjectID); subject != "" {
		if err := events.CheckSubjectID(subject); err != nil {
			return fmt.Errorf("subjectId: %w", err)
		}
	}
	return nil
}

// prepare returns checked copies that all have ids.
func prepare(batch []Event) ([]Event, error) {
	ready := make([]Event, len(batch))
	for i, e := range batch {
		if err := e.Validate(); err != nil && len(batch) == 1 {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("[%d].%w", i, err)
		}
		channels, _ := events.CleanChannels(e.Channels) // Validate has passed them.
		if ready[i] = (Event{strings.TrimSpace(e.ID), strings.TrimSpace(e.Type), e.Data, channels, strings.TrimSpace(e.SubjectID)}); ready[i].ID == "" {
			ready[i].ID = events.NewID().String()
		}
	}
	return ready, nil
}

const (
	defaultAttempts = 8
	firstWait       = 125 * time.Millisecond
	longestWait     = 5 * time.Second
	// attemptTimeout outlasts the 30 s in which the server answers or gives up.
	attemptTimeout = time.Minute
	// longestRetryAfter is the most that a call waits out. Asked for more, it returns the [*Problem].
	longestRetryAfter = time.Minute
)

// insist calls try until it succeeds, its error is not temporary, or the attempts are used up.
func insist(ctx context.Context, attempts int, try func() error, temporary func(error) (atLeast time.Duration, ok bool)) error {
	wait := firstWait
	for left := cmp.Or(attempts, defaultAttempts) - 1; ; left-- {
		err := try()
		if err == nil || left <= 0 || ctx.Err() != nil {
			return err
		}
		atLeast, ok := temporary(err)
		if !ok || atLeast > longestRetryAfter {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w, after: %w", ctx.Err(), err)
		case <-time.After(max(wait, atLeast) + rand.N(wait/4)): //nolint:gosec // Jitter.
		}
		wait = min(2*wait, longestWait)
	}
}
