package query

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/app"
)

func TestTheOldSecretSignsUntilItsGraceEnds(t *testing.T) {
	c := start(t)
	hook, path := c.webhook(`{"url": "https://shop.example/"}`)
	signatures := func(after time.Duration) int {
		stored, _ := c.service.cfg.Registry.Webhook(hook.SchemeID, hook.ID)
		header := http.Header{}
		stored.Signer(time.Now().Add(after)).Sign(header, "id", time.Now(), nil)
		return len(strings.Fields(header.Get("webhook-signature")))
	}

	rotated := read[app.WebhookSecret](c.post(path+"/RotateSecret", "").is(http.StatusOK))
	require.NotEqual(t, hook.Secret, rotated.Secret)
	shown := c.get(path + "/Secret")
	require.Equal(t, rotated, read[app.WebhookSecret](shown))
	require.Equal(t, "no-store", shown.header.Get("Cache-Control"))
	require.Equal(t, []int{2, 1}, []int{signatures(23 * time.Hour), signatures(25 * time.Hour)})

	require.Equal(t, "our own", read[app.WebhookSecret](c.post(path+"/RotateSecret", `{"grace": "0s", "secret": "our own"}`)).Secret)
	require.Equal(t, 1, signatures(0))
	c.post(path+"/RotateSecret", `{"grace": "a day"}`).refused(http.StatusBadRequest, "grace:", `"a day"`)
	c.post(path+"/RotateSecret", `{"grace": 24}`).refused(http.StatusBadRequest, "grace: must be a string")
}
