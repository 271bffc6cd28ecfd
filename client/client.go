// Package client is the Go client of Hookline. A [Client] calls the REST API,
// a [NATSPublisher] publishes over NATS, and a [Verifier] checks signatures in
// a receiver. Payloads pass through all three byte for byte.
package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/weburl"
)

// Config says which server to call, and as whom.
type Config struct {
	// URL is the server's, such as http://127.0.0.1:8080. It may have a path, behind a proxy.
	URL   string
	Token string
	// Scheme is an id, or [events.UIDPrefix] and a uid; "default" if empty. [events.AllSchemes] lists across all.
	Scheme string
	// HTTPClient by default follows no redirect and leaves deadlines to each call's context.
	HTTPClient *http.Client
	// PublishAttempts bounds the tries of one publish: 8 if zero, which rides out about 15 s.
	PublishAttempts int
}

// Client is safe for concurrent use. A refusal by the server is a [*Problem].
// Only publishing is retried, since its ids make that safe.
type Client struct {
	cfg Config
	// warn is a pointer so that a Client can be compared.
	warn *func(text string)
	// key is that of [Client.WithIdempotencyKey].
	key string
}

// Following a redirect would turn a POST into a GET, and call its 200 a success.
var defaultHTTPClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// New checks cfg, and makes no request.
func New(cfg Config) (*Client, error) {
	cfg.URL = strings.TrimSpace(cfg.URL)
	if err := weburl.CheckPassword(cfg.URL); err != nil {
		return nil, fmt.Errorf("the server's URL %w", err)
	}
	base, err := url.Parse(cfg.URL)
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") || base.RawQuery != "" || base.Fragment != "" {
		return nil, errors.New("the server's URL must look like http://127.0.0.1:8080")
	}
	cfg.URL, cfg.Token = strings.TrimRight(base.String(), "/"), strings.TrimSpace(cfg.Token)
	cfg.HTTPClient = cmp.Or(cfg.HTTPClient, defaultHTTPClient)
	return (&Client{cfg: cfg}).WithScheme(cfg.Scheme), nil
}

// WithScheme returns a client that works in another scheme, on the same connections.
func (c *Client) WithScheme(scheme string) *Client {
	cfg := c.cfg
	cfg.Scheme = cmp.Or(strings.TrimSpace(scheme), events.DefaultScheme)
	return &Client{cfg, c.warn, c.key}
}

// Request is a call to any route, for those that have no method here.
type Request struct {
	// Method is GET if empty.
	Method string
	// Path is escaped already, such as /api/Webhook.
	Path   string
	Query  url.Values
	Header http.Header
	// Body is sent as it is if it is a []byte or an io.Reader, and otherwise as JSON.
	Body any
}

// Do makes a request, and reads its JSON answer into out unless that is nil.
func (c *Client) Do(ctx context.Context, r Request, out any) error {
	_, err := c.do(ctx, r, out)
	return err
}

func (c *Client) do(ctx context.Context, r Request, out any) (http.Header, error) {
	response, err := c.Stream(ctx, r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if out == nil {
		_, err = io.Copy(io.Discard, response.Body)
	} else {
		err = json.UnmarshalRead(response.Body, out, jsontext.AllowInvalidUTF8(true))
	}
	if err != nil {
		return nil, fmt.Errorf("read the answer of %s: %w", r.Path, err)
	}
	return response.Header, nil
}

// Stream makes a request and returns its 2xx response, whose body the caller closes.
func (c *Client) Stream(ctx context.Context, r Request) (*http.Response, error) {
	body, err := r.body()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, c.cfg.URL+"/"+strings.TrimPrefix(r.Path, "/"), body)
	if err != nil {
		return nil, err
	}
	if len(r.Query) > 0 {
		request.URL.RawQuery = r.Query.Encode()
	}
	request.Header.Set("Authorization", "Bearer "+c.cfg.Token)
	request.Header.Set("X-Scheme", c.cfg.Scheme)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.key != "" && r.creates() {
		request.Header.Set("Idempotency-Key", c.key)
	}
	maps.Copy(request.Header, r.Header)

	response, err := c.cfg.HTTPClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		return nil, readProblem(response)
	}
	return response, nil
}

func (r Request) body() (io.Reader, error) {
	switch body := r.Body.(type) {
	case nil:
		return nil, nil
	case []byte:
		return bytes.NewReader(body), nil
	case io.Reader:
		return body, nil
	}
	encoded, err := json.Marshal(r.Body)
	if err != nil {
		return nil, fmt.Errorf("write the request: %w", err)
	}
	return bytes.NewReader(encoded), nil
}

func call[T any](ctx context.Context, c *Client, method, path string, body any) (out T, err error) {
	err = c.Do(ctx, Request{Method: method, Path: path, Body: body}, &out)
	return out, err
}

// Ready returns nil if the server can do its work, and otherwise says why not.
func (c *Client) Ready(ctx context.Context) error { return c.Do(ctx, Request{Path: "/readyz"}, nil) }
