package poll

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/workqueue"
)

const (
	// AskTimeout is how long an owner has for one answer.
	AskTimeout = 10 * time.Second
	// patience outlasts the takeover of a partition whose owner died while it was being asked.
	patience = 25 * time.Second
)

// ErrUnanswered wraps the last failure of an ask that has been given up.
var ErrUnanswered = errors.New("no dispatcher has answered for this webhook")

// Client is the API's side. It is safe for concurrent use, and works until its broker is closed.
type Client struct {
	broker *broker.Broker
	// inbox begins the subjects of its answers. The connection's own would need a right that the NATS user is not asked to have.
	inbox string

	mu sync.Mutex
	// listeners holds, by subject, the channels that wait for a message on it.
	listeners map[string]map[chan *nats.Msg]struct{}
}

// NewClient makes the two subscriptions that all polls share.
func NewClient(b *broker.Broker) (*Client, error) {
	c := &Client{broker: b, inbox: answerPrefix + rand.Text() + ".", listeners: map[string]map[chan *nats.Msg]struct{}{}}
	for _, subjects := range []string{readyPrefix + ">", c.inbox + "*"} {
		if _, err := b.Conn.Subscribe(subjects, c.receive); err != nil {
			return nil, fmt.Errorf("subscribe to %s: %w", subjects, err)
		}
	}
	return c, nil
}

func (c *Client) receive(m *nats.Msg) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for listener := range c.listeners[m.Subject] {
		select {
		case listener <- m:
		default:
		}
	}
}

// listen keeps one message at a time.
func (c *Client) listen(subject string) (_ <-chan *nats.Msg, stop func()) {
	listener := make(chan *nats.Msg, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listeners[subject] == nil {
		c.listeners[subject] = map[chan *nats.Msg]struct{}{}
	}
	c.listeners[subject][listener] = struct{}{}
	return listener, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if delete(c.listeners[subject], listener); len(c.listeners[subject]) == 0 {
			delete(c.listeners, subject)
		}
	}
}

// Announcements has one to receive once a webhook may have messages that an earlier ask did not find.
type Announcements <-chan *nats.Msg

// Watch must come before the ask. What is announced while NATS is out of reach is lost.
func (c *Client) Watch(key registry.WebhookKey) (_ Announcements, stop func()) {
	return c.listen(readySubject(key))
}

// Ask waits out a change of the partition's owner, unless stop is closed.
func (c *Client) Ask(ctx context.Context, ask Ask, stop <-chan struct{}) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for wait := 20 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		answer, err := c.askOnce(ctx, ask, stop)
		if err == nil {
			return answer, nil
		}
		select {
		case <-time.After(wait):
			continue
		case <-stop:
		case <-ctx.Done():
		}
		return Answer{}, fmt.Errorf("%w: %w", ErrUnanswered, err)
	}
}

func (c *Client) askOnce(ctx context.Context, ask Ask, stop <-chan struct{}) (answer Answer, _ error) {
	subject := c.inbox + rand.Text()
	replies, done := c.listen(subject)
	defer done()
	encoded, _ := json.Marshal(ask) // Numbers and ids.
	if err := c.broker.Conn.PublishRequest(askSubject(workqueue.PartitionOf(ask.Webhook)), subject, encoded); err != nil {
		return answer, err
	}
	select {
	case <-ctx.Done():
		return answer, ctx.Err()
	case <-stop:
		return answer, context.Canceled
	case <-time.After(AskTimeout):
		return answer, nats.ErrTimeout
	case reply := <-replies:
		if len(reply.Data) == 0 { // It is the server's own.
			return answer, nats.ErrNoResponders
		}
		if err := json.Unmarshal(reply.Data, &answer); err != nil || answer.Failure == "" {
			return answer, err
		}
		return answer, errors.New(answer.Failure)
	}
}
