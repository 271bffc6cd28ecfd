package registry_test

import (
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

func withUID(uid string) registry.Draft {
	d := draft()
	d.UID = uid
	return d
}

func (r *rig) ownerOf(uid string) uuid.UUID {
	if hook, ok := r.WebhookByUID("default", uid); ok {
		return hook.ID
	}
	return uuid.Nil
}

func TestAWebhooksUIDIsUniqueInItsSchemeUntilItLetsGo(t *testing.T) {
	r := newRig(t)
	r.scheme("acme")
	const uid = "shop/Ü 1.*"
	first, second := r.create(withUID(" "+uid+" ")), r.create(withUID("SHOP/Ü 1.*"))
	_, err := r.CreateWebhook(t.Context(), admin, "acme", uuid.Nil, withUID(uid))
	require.NoError(t, err)
	r.news()

	_, err = r.CreateWebhook(t.Context(), admin, "default", uuid.Nil, withUID(uid))
	require.ErrorIs(t, err, registry.ErrExists)
	require.ErrorContains(t, err, first.ID.String())
	_, err = r.tryUpdate(second.ID, func(d *registry.Draft) { d.UID = uid })
	require.ErrorIs(t, err, registry.ErrExists)
	require.Empty(t, r.news())

	r.update(first.ID, func(d *registry.Draft) { d.UID = "" })
	require.Equal(t, uuid.Nil, r.ownerOf(uid))
	r.update(second.ID, func(d *registry.Draft) { d.UID = uid })
	require.Equal(t, []uuid.UUID{second.ID, uuid.Nil}, []uuid.UUID{r.ownerOf(uid), r.ownerOf("SHOP/Ü 1.*")})
	require.NoError(t, r.DeleteWebhook(t.Context(), admin, "default", second.ID))
	third := r.create(withUID(uid))
	facts := r.news()
	require.Equal(t, "webhook.updated webhook.updated webhook.deleted webhook.created", types(facts))
	require.Equal(t, []string{"uid"}, facts[0].Data.(*events.WebhookUpdated).Changed)

	r.Close()
	again := open(t, r.broker)
	require.Equal(t, third.ID, again.ownerOf(uid))
	require.Len(t, again.Webhooks("default"), 2)
}

func TestASchemesUIDIsUniqueUntilItLetsGo(t *testing.T) {
	r := newRig(t)
	create := func(uid string) (events.Scheme, error) {
		return r.CreateSchemeWith(t.Context(), admin, "", registry.SchemeDraft{UID: uid})
	}
	lower, err := create("cus_a")
	require.NoError(t, err)
	require.Equal(t, "cus_a", lower.Name)
	upper, err := create("cus_A")
	require.NoError(t, err)
	_, err = create("cus_a")
	require.ErrorIs(t, err, registry.ErrExists)
	take := func(d *registry.SchemeDraft) { d.UID = "cus_a" }
	_, err = r.UpdateScheme(t.Context(), admin, upper.ID, take)
	require.ErrorIs(t, err, registry.ErrExists)

	require.NoError(t, r.DeleteScheme(t.Context(), admin, lower.ID))
	_, found := r.SchemeByUID("cus_a")
	require.False(t, found)
	moved, err := r.UpdateScheme(t.Context(), admin, upper.ID, take)
	require.NoError(t, err)
	owner, _ := r.SchemeByUID("cus_a")
	require.Equal(t, moved, owner)
	_, found = r.SchemeByUID("cus_A")
	require.False(t, found)
}

func TestOneOfThoseWhoRaceForAUIDOnSeveralCopiesGetsIt(t *testing.T) {
	first, second := newCopies(t)
	race := func(take func(r *rig, i int) error) {
		var won atomic.Int32
		var all sync.WaitGroup
		for i := range 12 {
			all.Go(func() {
				if err := take([]*rig{first, second}[i%2], i); !errors.Is(err, registry.ErrExists) && assert.NoError(t, err) {
					won.Add(1)
				}
			})
		}
		all.Wait()
		require.EqualValues(t, 1, won.Load())
		require.NoError(t, first.Sync(t.Context()))
	}
	// From the second round on, the uid has been used before.
	for round := range 10 {
		spare := first.create(draft())
		race(func(r *rig, i int) (err error) {
			if i == round {
				_, err = r.tryUpdate(spare.ID, func(d *registry.Draft) { d.UID = "wanted" })
			} else {
				_, err = r.CreateWebhook(t.Context(), admin, "default", uuid.Nil, withUID("wanted"))
			}
			return err
		})
		require.NoError(t, first.DeleteWebhook(t.Context(), admin, "default", first.ownerOf("wanted")))

		race(func(r *rig, i int) error {
			_, err := r.CreateSchemeWith(t.Context(), admin, "s"+strconv.Itoa(i), registry.SchemeDraft{UID: "wanted"})
			return err
		})
		owner, _ := first.SchemeByUID("wanted")
		require.NoError(t, first.DeleteScheme(t.Context(), admin, owner.ID))
	}
}
