package client

import (
	"net/http"
	"slices"
	"strings"
)

// WithIdempotencyKey returns a client whose creation of a scheme, a webhook or an event type
// is safe to repeat. For 24 hours, the same call with the same token creates nothing and returns
// the first result, and one with other arguments gives 409. Other calls ignore the key, and an empty one is none.
func (c *Client) WithIdempotencyKey(key string) *Client {
	keyed := *c
	keyed.key = strings.TrimSpace(key)
	return &keyed
}

// creates leaves publishing out, where the header would stand for an event's id.
func (r Request) creates() bool {
	return r.Method == http.MethodPost && slices.Contains([]string{schemesPath, webhooksPath, webhooksPath + "/Subscribe", eventTypesPath}, r.Path)
}
