package limit

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
)

const (
	// Reports follow each other after shortestPause, or later if they would take over a fiftieth of the time, but after longestPause at most.
	shortestPause, longestPause = 20 * time.Millisecond, 500 * time.Millisecond
	// repeatAfter is when a report that has not changed is sent again, for those who have just started.
	repeatAfter = 500 * time.Millisecond
	// ReportLife is how long a report counts that says what its sender is doing.
	ReportLife = 3 * time.Second
	// entryBytes bounds one scheme's part of a report.
	entryBytes = 80
)

// Backlogs is a dispatcher's count of the deliveries that have not ended, for the schemes with a limit on them.
type Backlogs struct {
	// Partitions has a bit for each one that it covers.
	Partitions uint `json:"partitions"`
	// Read is the position in the record through which it counts requests, and Revision that of the limits which it knew.
	Read     uint64         `json:"read"`
	Revision uint64         `json:"revision"`
	Waiting  map[string]int `json:"waiting"`
}

// Inboxes is ingest's report on the schemes that are at a limit.
type Inboxes struct {
	// Revision is that of the limits which it knew.
	Revision uint64 `json:"revision"`
	// Ahead is the milliseconds until a scheme's bucket is full, once the events that wait for it have taken theirs.
	Ahead map[string]int `json:"ahead"`
	// Held counts the events that wait for room in a scheme's backlog.
	Held map[string]int `json:"held"`
}

// Sending names the schemes with a limit on their requests that a dispatcher has work for.
type Sending struct {
	From     string         `json:"from"`
	InFlight map[string]int `json:"inFlight"`
}

// Report is any of them.
type Report interface {
	Backlogs | Inboxes | Sending
	subject() string
}

func (Backlogs) subject() string { return broker.LoadPrefix + "backlogs" }
func (Inboxes) subject() string  { return broker.LoadPrefix + "inboxes" }
func (Sending) subject() string  { return broker.LoadPrefix + "sending" }

// Listen calls receive with each report of a kind, in order, until stop is called or the broker is closed.
func Listen[R Report](b *broker.Broker, receive func(R)) (stop func(), err error) {
	var kind R
	subscription, err := b.Conn.Subscribe(kind.subject(), func(m *nats.Msg) {
		var report R
		if json.Unmarshal(m.Data, &report) == nil {
			receive(report)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("subscribe to %s: %w", kind.subject(), err)
	}
	return func() { _ = subscription.Unsubscribe() }, nil
}

// Sender sends one copy's reports of a kind.
type Sender[R Report] struct {
	last []byte
	sent time.Time
}

// Send reports whether the report differs from the last. It does not wait, and does not say if it failed.
func (s *Sender[R]) Send(b *broker.Broker, report R) (changed bool) {
	data, _ := json.Marshal(report, json.Deterministic(true)) // Numbers and ids.
	if changed = !bytes.Equal(data, s.last); changed || time.Since(s.sent) >= repeatAfter {
		s.last, s.sent = data, time.Now()
		_ = b.Conn.Publish(report.subject(), data)
	}
	return changed
}

// Trim removes the smallest figures, until two such maps fit in one message.
func Trim(b *broker.Broker, figures map[string]int) {
	if surplus := len(figures) - int(b.Conn.MaxPayload())/(2*entryBytes); surplus > 0 {
		schemes := slices.SortedFunc(maps.Keys(figures), func(x, y string) int { return cmp.Compare(figures[x], figures[y]) })
		for _, scheme := range schemes[:surplus] {
			delete(figures, scheme)
		}
	}
}

// KeepReporting calls report at each change to the limits, and while any is set also
// after a signal on news, after it has said that something changed, and twice a second.
func KeepReporting(ctx context.Context, limits *registry.Registry, news <-chan struct{}, report func() (changed bool)) {
	for {
		limited, limitsChanged := limits.WatchLimits()
		began := time.Now()
		changed := report()
		if broker.Sleep(ctx, min(max(50*time.Since(began), shortestPause), longestPause)) != nil {
			return
		}
		wake, repeat := news, time.After(repeatAfter)
		if !limited {
			wake, repeat = nil, nil
		} else if changed {
			continue
		}
		select {
		case <-limitsChanged:
		case <-wake:
		case <-repeat:
		case <-ctx.Done():
			return
		}
	}
}
