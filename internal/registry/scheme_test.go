package registry_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

func (r *rig) scheme(id string) events.Scheme {
	r.t.Helper()
	scheme, err := r.CreateScheme(r.t.Context(), admin, id, "")
	require.NoError(r.t, err)
	return scheme
}

func TestASchemeNeedsAnIDOrAName(t *testing.T) {
	r := newRig(t)
	require.Equal(t, "acme", r.scheme(" ACME ").Name)
	generated, err := r.CreateScheme(t.Context(), admin, " ", " Shop ")
	require.NoError(t, err)
	require.NoError(t, uuid.Validate(generated.ID))
	require.Equal(t, "Shop", generated.Name)

	renamed, err := r.UpdateScheme(t.Context(), admin, "acme", func(d *registry.SchemeDraft) { d.Name = "Acme Ltd" })
	require.NoError(t, err)
	require.Equal(t, "Acme Ltd", renamed.Name)
	require.Contains(t, r.Schemes(), renamed)

	_, err = r.CreateScheme(t.Context(), admin, "Acme", "")
	require.ErrorIs(t, err, registry.ErrExists)
	for want, given := range map[string][2]string{"name: is required": {"", " "}, `id: "a.b" is not`: {"a.b"}, "name: has 201 bytes": {"a", strings.Repeat("a", 201)}} {
		_, err = r.CreateScheme(t.Context(), admin, given[0], given[1])
		requireInvalid(t, err, want)
	}
}

func TestDeletingASchemeTakesItsWebhooksAndTokensAndNoOthers(t *testing.T) {
	r := newRig(t)
	r.scheme("acme")
	r.token("acme")
	r.token(events.AllSchemes)
	r.create(draft())
	_, err := r.CreateWebhook(t.Context(), admin, "acme", uuid.Nil, draft())
	require.NoError(t, err)
	r.news()

	require.NoError(t, r.DeleteScheme(t.Context(), admin, "acme"))
	for _, id := range []string{"acme", events.AllSchemes} {
		require.ErrorIs(t, r.DeleteScheme(t.Context(), admin, id), registry.ErrNotFound)
	}
	requireInvalid(t, r.DeleteScheme(t.Context(), admin, "default"), "cannot be deleted")
	require.Equal(t, "token.deleted webhook.deleted scheme.deleted", types(r.news()))
	require.Len(t, r.Webhooks(events.AllSchemes), 1)
	require.Len(t, r.Tokens(events.AllSchemes), 1)
}

func TestNothingCreatedDuringADeletionIsLeftToTheNextSchemeOfThatID(t *testing.T) {
	first, second := newCopies(t)
	for range 10 {
		second.scheme("acme")
		var all sync.WaitGroup
		for range 4 {
			all.Go(func() {
				if _, err := second.CreateWebhook(t.Context(), admin, "acme", uuid.Nil, draft()); !errors.Is(err, registry.ErrNotFound) {
					assert.NoError(t, err)
				}
			})
		}
		assert.NoError(t, first.DeleteScheme(t.Context(), admin, "acme"))
		all.Wait()
		require.NoError(t, first.Sync(t.Context()))
		require.Empty(t, first.Webhooks("acme"))
	}
}
