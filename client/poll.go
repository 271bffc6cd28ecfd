package client

import (
	"context"
	"net/url"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/policy"
)

// PollQuery asks for a polled webhook's oldest messages.
type PollQuery struct {
	// Cursor, unless empty, acknowledges the page that it came with. Give it once that page is safe with you.
	Cursor string
	// PageSize is 50 if zero.
	PageSize int
	// Wait is how long the server waits if there is no message, up to five minutes. The call's context must allow for it.
	Wait time.Duration
}

// PollPage holds messages, oldest first. They come again until its Cursor has been given.
type PollPage struct {
	Messages []PollMessage `json:"messages"`
	Cursor   string        `json:"cursor"`
}

// PollMessage is one event for a polled webhook.
type PollMessage struct {
	// ID is the log's. It is the same whenever the message comes again.
	ID        uuid.UUID `json:"id"`
	EventID   string    `json:"eventId"`
	EventType string    `json:"eventType"`
	// Data is the body, byte for byte.
	Data string `json:"data"`
}

// Poll fetches the messages of a webhook whose URL is [events.PollURL]. It needs the scope poll, and is safe to repeat.
func (c *Client) Poll(ctx context.Context, id uuid.UUID, q PollQuery) (PollPage, error) {
	return c.poll(ctx, webhookPath(id), q)
}

// PollByUID is [Client.Poll] for the webhook that has a uid.
func (c *Client) PollByUID(ctx context.Context, uid string, q PollQuery) (PollPage, error) {
	return c.poll(ctx, webhooksPath+"/"+url.PathEscape(events.UIDPrefix+uid), q)
}

func (c *Client) poll(ctx context.Context, webhook string, q PollQuery) (page PollPage, err error) {
	values := url.Values{}
	if q.Cursor != "" {
		values.Set("cursor", q.Cursor)
	}
	if q.PageSize != 0 {
		values.Set("pageSize", strconv.Itoa(q.PageSize))
	}
	if q.Wait != 0 {
		values.Set("wait", policy.Duration(q.Wait).String())
	}
	err = c.Do(ctx, Request{Path: webhook + "/Poll", Query: values}, &page)
	return page, err
}
