package client_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/client"
)

func TestAnIdempotencyKeyGoesWithCreationsAlone(t *testing.T) {
	r := newRig(t)
	keyed := r.WithIdempotencyKey("signup-1").WithScheme("default")
	in := client.WebhookInput{URL: "https://shop.example/", EventTypes: []string{"never"}, Headers: map[string]string{"A": "1", "B": "2", "C": "3"}}
	first, err := keyed.CreateWebhook(t.Context(), in)
	require.NoError(t, err)
	again, err := keyed.CreateWebhook(t.Context(), in)
	require.NoError(t, err)
	require.Equal(t, first, again)
	another, err := r.CreateWebhook(t.Context(), in)
	require.NoError(t, err)
	require.NotEqual(t, first.ID, another.ID)

	_, err = keyed.Publish(t.Context(), client.Event{ID: "1", Type: "a", Data: []byte(`{}`)})
	require.NoError(t, err)
}
