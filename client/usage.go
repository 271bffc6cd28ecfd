package client

import (
	"context"
	"iter"
	"net/url"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/policy"
)

const (
	usagePath          = "/api/Usage"
	backlogsPath       = "/api/Backlog"
	schemeBacklogsPath = "/api/Backlog/Scheme"
	eventBacklogsPath  = "/api/Backlog/Event"
)

// Usage is what a scheme used in one step.
type Usage struct {
	SchemeID string    `json:"schemeId"`
	Start    time.Time `json:"start"`
	// Events were accepted, whether or not a webhook wanted them.
	Events int64 `json:"events"`
	// Deliveries counts the logs begun.
	Deliveries int64 `json:"deliveries"`
	Attempts   int64 `json:"attempts"`
	// FailedAttempts are among Attempts.
	FailedAttempts int64 `json:"failedAttempts"`
	// Bytes is the size of the events' payloads, each counted once.
	Bytes int64 `json:"bytes"`
}

// Add adds other's counts to u's.
func (u *Usage) Add(other Usage) {
	u.Events += other.Events
	u.Deliveries += other.Deliveries
	u.Attempts += other.Attempts
	u.FailedAttempts += other.FailedAttempts
	u.Bytes += other.Bytes
}

// Period selects the steps from the one that holds Since to the last that begins before Until.
type Period struct {
	// Since is by default 24 hours before Until, or 30 days with daily steps. Until is by default now.
	Since, Until time.Time
	// Step is an hour, which is the default, or 24 hours. Days are those of UTC.
	Step time.Duration
}

func (p Period) values() url.Values {
	values := url.Values{}
	for key, at := range map[string]time.Time{"since": p.Since, "until": p.Until} {
		if !at.IsZero() {
			values.Set(key, at.UTC().Format(time.RFC3339Nano))
		}
	}
	if p.Step != 0 {
		values.Set("step", policy.Duration(p.Step).String())
	}
	return values
}

// ListUsage returns one page of usage, oldest first and then by scheme unless q sorts it.
// In [events.AllSchemes] it includes the schemes that were deleted.
func (c *Client) ListUsage(ctx context.Context, p Period, q Query) (Page[Usage], error) {
	return list[Usage](ctx, c, usagePath, q, p.values())
}

// Usage walks all the usage of a period that q selects.
func (c *Client) Usage(ctx context.Context, p Period, q Query) iter.Seq2[Usage, error] {
	return walk[Usage](ctx, c, usagePath, q, p.values())
}

// Backlog counts a webhook's logs that are pending or retrying.
type Backlog struct {
	SchemeID  string    `json:"schemeId"`
	WebhookID uuid.UUID `json:"webhookId"`
	Waiting   int64     `json:"waiting"`
	// OldestDate is the createdDate of the oldest of them.
	OldestDate time.Time `json:"oldestDate"`
}

// ListBacklogs returns one page of the webhooks that have a backlog, the largest first unless q sorts them.
func (c *Client) ListBacklogs(ctx context.Context, q Query) (Page[Backlog], error) {
	return list[Backlog](ctx, c, backlogsPath, q)
}

// Backlogs walks every backlog that q selects. One that grows or shrinks meanwhile may be seen twice, or not at all.
func (c *Client) Backlogs(ctx context.Context, q Query) iter.Seq2[Backlog, error] {
	return walk[Backlog](ctx, c, backlogsPath, q)
}

// SchemeBacklog is the sum of a scheme's backlogs.
type SchemeBacklog struct {
	SchemeID   string    `json:"schemeId"`
	Waiting    int64     `json:"waiting"`
	OldestDate time.Time `json:"oldestDate"`
}

// ListSchemeBacklogs is [Client.ListBacklogs] with an entry for each scheme.
func (c *Client) ListSchemeBacklogs(ctx context.Context, q Query) (Page[SchemeBacklog], error) {
	return list[SchemeBacklog](ctx, c, schemeBacklogsPath, q)
}

// SchemeBacklogs is [Client.Backlogs] with an entry for each scheme.
func (c *Client) SchemeBacklogs(ctx context.Context, q Query) iter.Seq2[SchemeBacklog, error] {
	return walk[SchemeBacklog](ctx, c, schemeBacklogsPath, q)
}

// EventBacklog counts a scheme's events that wait for fan-out, as they do at a limit. They have no logs yet.
type EventBacklog struct {
	SchemeID string `json:"schemeId"`
	Waiting  int64  `json:"waiting"`
}

// ListEventBacklogs returns one page of the schemes whose events wait, the largest first unless q sorts them.
func (c *Client) ListEventBacklogs(ctx context.Context, q Query) (Page[EventBacklog], error) {
	return list[EventBacklog](ctx, c, eventBacklogsPath, q)
}

// EventBacklogs walks all that q selects, as [Client.Backlogs] does.
func (c *Client) EventBacklogs(ctx context.Context, q Query) iter.Seq2[EventBacklog, error] {
	return walk[EventBacklog](ctx, c, eventBacklogsPath, q)
}
