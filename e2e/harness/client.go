package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

// Object is a JSON object in a request.
type Object = map[string]any

// Client calls the REST API. Only Try may be used outside the test's own goroutine.
type Client struct {
	Token, Scheme string

	t    testing.TB
	url  *atomic.Pointer[string]
	http *http.Client
}

// NewClient returns a client in the scheme default.
func NewClient(t testing.TB, baseURL, token string) *Client {
	c := &Client{Token: token, Scheme: "default", t: t, url: new(atomic.Pointer[string])}
	c.http = &http.Client{Timeout: Patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	c.url.Store(&baseURL)
	return c
}

// URL is the API's, without a path.
func (c *Client) URL() string { return *c.url.Load() }

// In returns a client for another scheme.
func (c *Client) In(scheme string) *Client {
	other := *c
	other.Scheme = scheme
	return &other
}

// NewScheme creates a scheme, and returns a client in it that reports to t. Subtests can so share a server.
func (c *Client) NewScheme(t testing.TB) *Client {
	t.Helper()
	other := c.In(uuid.NewString())
	other.t = t
	other.Must(http.StatusCreated, "POST", "/api/Scheme", Object{"id": other.Scheme, "name": "A test's own"}, nil)
	return other
}

// Answer is a response, read whole.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// Try makes a request. A string body is sent as it is, and any other but nil as JSON.
func (c *Client) Try(method, path string, body any) (Answer, error) {
	var content []byte
	var err error
	if text, ok := body.(string); ok {
		content = []byte(text)
	} else if body != nil {
		if content, err = json.Marshal(body); err != nil {
			return Answer{}, err
		}
	}
	request, err := http.NewRequest(method, c.URL()+path, bytes.NewReader(content))
	if err != nil {
		return Answer{}, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.Token}, "X-Scheme": {c.Scheme}}
	response, err := c.http.Do(request)
	if err != nil {
		return Answer{}, err
	}
	defer response.Body.Close()
	content, err = io.ReadAll(response.Body)
	return Answer{response.StatusCode, response.Header, content}, err
}

// Must makes a request, requires the status, and decodes the answer unless into is nil.
func (c *Client) Must(status int, method, path string, body, into any) Answer {
	c.t.Helper()
	answer, err := c.Try(method, path, body)
	require.NoError(c.t, err)
	require.Equal(c.t, status, answer.Status, "%s %s: %s", method, path, answer.Body)
	if into != nil {
		require.NoError(c.t, json.Unmarshal(answer.Body, into))
	}
	return answer
}

// Webhook is a webhook as the API shows it.
type Webhook struct {
	events.Webhook
	// Secret is given on creation only.
	Secret string `json:"secret"`
}

// Path is the webhook's in the API.
func (w Webhook) Path() string { return "/api/Webhook/" + w.ID.String() }

// AddWebhook creates a webhook. Unless fields say otherwise it has [Secret], which receivers verify with.
func (c *Client) AddWebhook(target string, fields Object) (hook Webhook) {
	c.t.Helper()
	body := Object{"url": target, "secret": Secret}
	for name, value := range fields {
		body[name] = value
	}
	c.Must(http.StatusCreated, "POST", "/api/Webhook", body, &hook)
	return hook
}

// Change patches a webhook.
func (c *Client) Change(hook Webhook, fields Object) {
	c.t.Helper()
	c.Must(http.StatusOK, "PATCH", hook.Path(), fields, nil)
}

// Reread returns a webhook as it stands now.
func (c *Client) Reread(hook Webhook) (now Webhook) {
	c.t.Helper()
	c.Must(http.StatusOK, "GET", hook.Path(), nil, &now)
	return now
}

// Publish sends an event with exactly this payload, and returns its id.
func (c *Client) Publish(eventType, payload string) string {
	c.t.Helper()
	var accepted struct{ ID string }
	c.Must(http.StatusAccepted, "POST", "/api/Event", fmt.Sprintf(`{"type":%q,"data":%s}`, eventType, payload), &accepted)
	return accepted.ID
}

// PublishMany sends count events in order, with the payloads from, from+1 and so on.
func (c *Client) PublishMany(eventType string, from, count int) {
	c.t.Helper()
	var batch []Object
	for i := range count {
		if batch = append(batch, Object{"type": eventType, "data": from + i}); len(batch) == 1000 || i == count-1 {
			c.Must(http.StatusAccepted, "POST", "/api/Event/Batch", batch, nil)
			batch = nil
		}
	}
}

// Retry asks for a manual attempt at each log.
func (c *Client) Retry(ids ...uuid.UUID) {
	c.t.Helper()
	c.Must(http.StatusAccepted, "POST", "/api/WebhookLog/RetryWebhook", ids, nil)
}

// Logs returns every log that passes Sieve's filters, oldest first.
func (c *Client) Logs(filters string) (all []events.Log) {
	c.t.Helper()
	for page := 1; ; page++ {
		var logs []events.Log
		c.Must(http.StatusOK, "GET", fmt.Sprintf("/api/WebhookLog?sorts=createdDate&pageSize=1000&page=%d&filters=%s", page, url.QueryEscape(filters)), nil, &logs)
		if all = append(all, logs...); len(logs) < 1000 {
			return all
		}
	}
}

// Count returns how many logs pass Sieve's filters.
func (c *Client) Count(filters string) int {
	c.t.Helper()
	answer := c.Must(http.StatusOK, "GET", "/api/WebhookLog?count=true&pageSize=1&filters="+url.QueryEscape(filters), nil, nil)
	count, err := strconv.Atoi(answer.Header.Get("X-Total-Count"))
	require.NoError(c.t, err)
	return count
}

// AwaitLogs waits until at least count logs pass the filters, and returns them. It is patient while their number grows.
func (c *Client) AwaitLogs(count int, filters string) []events.Log {
	c.t.Helper()
	for reached := 0; reached < count; {
		before := reached
		Until(c.t, fmt.Sprintf("more than %d of %d logs with %s", before, count, filters), func() bool {
			reached = c.Count(filters)
			return reached > before
		})
		if reached < count {
			time.Sleep(50 * time.Millisecond)
		}
	}
	return c.Logs(filters)
}

// AwaitLog waits until an event's one log has this status and at least this many attempts.
func (c *Client) AwaitLog(eventID string, status events.Status, attempts int) events.Log {
	c.t.Helper()
	var logs []events.Log
	reached := false
	defer func() {
		if !reached {
			seen, _ := json.Marshal(logs)
			c.t.Logf("last seen: %.3000s", seen)
		}
	}()
	Until(c.t, fmt.Sprintf("the log to be %s after %d attempts", status, attempts), func() bool {
		logs = c.Logs("eventId==" + eventID)
		return len(logs) == 1 && logs[0].Status == status && len(logs[0].WebhookAttempts) >= attempts
	})
	reached = true
	return logs[0]
}
