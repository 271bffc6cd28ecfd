package client

import (
	"context"
	"net/http"
)

// Transform returns the body that a transformation makes of an event, and stores nothing.
// Without data, the payload is the type's first example. Without a type as well, the event is hookline.test.
func (c *Client) Transform(ctx context.Context, transform, eventType string, data []byte) ([]byte, error) {
	request, err := sample{Type: eventType, Transform: transform}.with(data)
	if err != nil {
		return nil, err
	}
	result, err := call[struct {
		Body string `json:"body"`
	}](ctx, c, http.MethodPost, "/api/Transform", request)
	return []byte(result.Body), err
}
