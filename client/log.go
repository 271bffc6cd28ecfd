package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
)

// MaxBatch is the most events in one publish, and the most logs in one retry.
const MaxBatch = 1000

const logsPath = "/api/WebhookLog"

// ListLogs returns one page of logs, newest first unless q sorts them.
func (c *Client) ListLogs(ctx context.Context, q Query) (Page[events.Log], error) {
	return list[events.Log](ctx, c, logsPath, q)
}

// Logs walks every log that q selects, a page at a time. In the default order
// it meets each once, even while more arrive. An error ends the walk.
func (c *Client) Logs(ctx context.Context, q Query) iter.Seq2[events.Log, error] {
	return walk[events.Log](ctx, c, logsPath, q)
}

// Log returns one log, with its attempts.
func (c *Client) Log(ctx context.Context, id uuid.UUID) (events.Log, error) {
	return call[events.Log](ctx, c, http.MethodGet, logsPath+"/"+id.String(), nil)
}

// LogAsOf returns a log as it stood at a past time.
func (c *Client) LogAsOf(ctx context.Context, id uuid.UUID, at time.Time) (log events.Log, err error) {
	err = c.Do(ctx, Request{Path: logsPath + "/" + id.String(), Query: url.Values{"asOf": {at.UTC().Format(time.RFC3339Nano)}}}, &log)
	return log, err
}

type count struct {
	Count int `json:"count"`
}

// Retry makes one more attempt for each of up to [MaxBatch] logs, and returns
// their number. It is all or nothing: the [*Problem] names each log at fault.
func (c *Client) Retry(ctx context.Context, ids ...uuid.UUID) (int, error) {
	done, err := call[count](ctx, c, http.MethodPost, logsPath+"/RetryWebhook", ids)
	return done.Count, err
}

// Recovery selects a webhook's undelivered logs by when they were created.
type Recovery struct {
	Since time.Time `json:"since"`
	// Until is now, if zero.
	Until time.Time `json:"until,omitzero"`
	// IncludeRetrying adds the logs that wait for an automatic retry.
	IncludeRetrying bool `json:"includeRetrying,omitzero"`
}

// Recover sends those logs again, and returns their number once every retry is durable.
func (c *Client) Recover(ctx context.Context, webhookID uuid.UUID, r Recovery) (int, error) {
	done, err := call[count](ctx, c, http.MethodPost, webhookPath(webhookID)+"/Recover", r)
	return done.Count, err
}

// EventRange selects events by when they were accepted, with both its ends.
type EventRange struct {
	Since time.Time `json:"since"`
	// Until is now, if zero.
	Until time.Time `json:"until,omitzero"`
}

// Replayed is what a replay has done.
type Replayed struct {
	// Count is the number of new logs.
	Count int `json:"count"`
	// Through is set if the replay ended at this time, because later events of the range are still queued.
	Through time.Time `json:"through,omitzero"`
}

// Replay sends a webhook the events of a range that it matches now and has no log of.
// It returns once the new logs are durable, and is safe to repeat.
func (c *Client) Replay(ctx context.Context, webhookID uuid.UUID, r EventRange) (Replayed, error) {
	return call[Replayed](ctx, c, http.MethodPost, webhookPath(webhookID)+"/Replay", r)
}
