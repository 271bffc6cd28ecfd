package registry_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/signature"
)

func requireSigners(t *testing.T, hook *registry.Webhook, after time.Duration, secrets string) {
	t.Helper()
	signer, err := signature.NewSigner(signature.Standard, strings.Fields(secrets)...)
	require.NoError(t, err)
	want, got, now := http.Header{}, http.Header{}, time.Now().Add(after)
	signer.Sign(want, "id", now, nil)
	hook.Signer(now).Sign(got, "id", now, nil)
	require.Equal(t, want, got)
}

func TestOldSecretsSignUntilTheirGraceEnds(t *testing.T) {
	r := newRig(t)
	hook := r.create(registry.Draft{URL: shop, Secret: "a"})
	rotate := func(secret string, grace time.Duration) *registry.Webhook {
		_, err := r.RotateSecret(t.Context(), admin, "default", hook.ID, secret, grace)
		require.NoError(t, err)
		return r.current(hook.ID)
	}
	rotate("b", time.Hour)
	requireSigners(t, rotate("c", 3*time.Hour), 0, "c b a")
	hook = r.update(hook.ID, func(d *registry.Draft) { d.Description = "unrelated" })
	requireSigners(t, hook, 2*time.Hour, "c b")
	requireSigners(t, hook, 4*time.Hour, "c")

	rotate("d", time.Hour)
	rotate("e", time.Hour)
	requireSigners(t, rotate("f", time.Hour), 0, "f e d c b")
	requireSigners(t, rotate("f", time.Minute), 30*time.Minute, "f e d c b")
	requireSigners(t, rotate("e", time.Hour), 0, "e f d c b")
	requireSigners(t, rotate("e", 0), 0, "e")
	rotate("f", time.Hour)
	requireSigners(t, rotate("g", 0), 0, "g")
	require.True(t, strings.HasPrefix(rotate("", time.Hour).Secret(), "whsec_"))
	requireSigners(t, r.update(hook.ID, func(d *registry.Draft) { d.Secret = "h" }), 0, "h")

	_, err := r.RotateSecret(t.Context(), admin, "default", hook.ID, "", registry.MaxGrace+time.Hour)
	requireInvalid(t, err, "is not between 0s and 90d")
}

func TestAPolicyOutlivesItsWebhook(t *testing.T) {
	r := newRig(t)
	github, err := policy.Preset("github")
	require.NoError(t, err)
	hook := r.create(draft())
	changed := r.update(hook.ID, func(d *registry.Draft) { d.Policy = github })
	require.NoError(t, r.DeleteWebhook(t.Context(), admin, "default", hook.ID))

	for revision, want := range map[string]policy.Policy{hook.PolicyRevision: policy.Default(), changed.PolicyRevision: github} {
		kept, ok := r.Policy(revision)
		require.True(t, ok)
		require.Equal(t, want.Revision(), kept.Revision())
	}
}

func TestAWebhookExistsInItsOwnSchemeAlone(t *testing.T) {
	r := newRig(t)
	hook := r.create(draft())
	_, err := r.CreateWebhook(t.Context(), admin, "acme", uuid.Nil, draft())
	require.ErrorIs(t, err, registry.ErrNotFound)

	r.scheme("acme")
	require.ErrorIs(t, r.DeleteWebhook(t.Context(), admin, "acme", hook.ID), registry.ErrNotFound)
	_, err = r.RotateSecret(t.Context(), admin, "acme", hook.ID, "", 0)
	require.ErrorIs(t, err, registry.ErrNotFound)
	twin, err := r.CreateWebhook(t.Context(), admin, "acme", hook.ID, draft())
	require.NoError(t, err)
	require.NotEqual(t, twin.Secret(), r.current(hook.ID).Secret())
}
