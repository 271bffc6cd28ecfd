package registry_test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
)

func (r *rig) createOnce(name, body string, d registry.Draft) (*registry.Webhook, error) {
	return registry.Once(r.t.Context(), r.Registry, registry.Request{Name: name, Body: []byte(body)}, func(ctx context.Context) (*registry.Webhook, error) {
		return r.CreateWebhook(ctx, admin, "default", uuid.Nil, d)
	})
}

func requestKey(name string) string { return fmt.Sprintf("request.%x", sha256.Sum256([]byte(name))) }

func TestRepeatsThatRaceOnTwoCopiesCreateOneWebhook(t *testing.T) {
	first, second := newCopies(t)
	const rounds = 10
	for round := range rounds {
		hooks := make([]*registry.Webhook, 12)
		var racing sync.WaitGroup
		for i := range hooks {
			racing.Go(func() {
				r := []*rig{first, second}[i%2]
				hook, err := r.createOnce(strconv.Itoa(round), "body", draft())
				if hooks[i] = hook; assert.NoError(t, err) {
					_, visible := r.Webhook("default", hook.ID)
					assert.True(t, visible)
				}
			})
		}
		racing.Wait()
		require.NotContains(t, hooks, (*registry.Webhook)(nil))
		for _, hook := range hooks {
			require.Equal(t, hooks[0].ID, hook.ID)
			require.Equal(t, first.current(hook.ID).Secret(), hook.Secret())
		}
	}
	require.Len(t, first.Webhooks("default"), rounds)
	require.Len(t, first.news(), rounds)
}

func TestOfTwoBodiesThatRaceWithOneNameOneIsRefused(t *testing.T) {
	first, second := newCopies(t)
	const rounds = 10
	for round := range rounds {
		var errs [2]error
		var racing sync.WaitGroup
		for i, r := range []*rig{first, second} {
			racing.Go(func() { _, errs[i] = r.createOnce(strconv.Itoa(round), strconv.Itoa(i), draft()) })
		}
		racing.Wait()
		require.ElementsMatch(t, []error{nil, registry.ErrOtherBody}, errs)
	}
	require.Len(t, open(t, first.broker).Webhooks("default"), rounds)
}

func TestARepeatCompletesACreationThatStoppedAfterTheWebhookWasStored(t *testing.T) {
	r := newRig(t)
	r.unrecorded(func() error {
		_, err := r.createOnce("name", "body", draft())
		return err
	})
	stored := r.Webhooks("default")
	require.Len(t, stored, 1)

	hook, err := r.createOnce("name", "body", draft())
	require.NoError(t, err)
	require.Equal(t, stored[0].Secret(), hook.Secret())
	require.Equal(t, "webhook.created", types(r.news()))

	require.NoError(t, r.DeleteWebhook(t.Context(), admin, "default", hook.ID))
	r.Close()
	r = open(t, r.broker)
	again, err := r.createOnce("name", "body", draft())
	require.NoError(t, err)
	require.Equal(t, hook.Secret(), again.Secret())
	require.Empty(t, r.Webhooks("default"))
}

func TestARepeatCompletesACreationThatStoppedAfterItsReservation(t *testing.T) {
	r := newRig(t)
	r.create(draft()) // Stores the policy.
	// A reservation fits in a message of this size, and a webhook does not.
	config := r.broker.ConfigStream.CachedInfo().Config
	small := config
	small.MaxMsgSize = 600
	_, err := r.broker.JS.UpdateStream(t.Context(), small)
	require.NoError(t, err)
	_, err = r.createOnce("name", "body", draft())
	require.Error(t, err)
	_, err = r.broker.JS.UpdateStream(t.Context(), config)
	require.NoError(t, err)
	reservation, err := r.broker.Config.Get(t.Context(), requestKey("name"))
	require.NoError(t, err)

	_, err = r.createOnce("name", "other", draft())
	require.ErrorIs(t, err, registry.ErrOtherBody)
	hook, err := r.createOnce("name", "body", draft())
	require.NoError(t, err)
	require.Contains(t, string(reservation.Value()), hook.ID.String())
	require.Len(t, r.Webhooks("default"), 2)
}

func TestARequestDoesNotTakeAnotherCreationForItsOwn(t *testing.T) {
	r := newRig(t)
	_, err := registry.Once(t.Context(), r.Registry, registry.Request{Name: "name"}, func(ctx context.Context) (events.Scheme, error) {
		return r.CreateScheme(ctx, admin, "default", "")
	})
	require.ErrorIs(t, err, registry.ErrExists)
	_, err = r.broker.Config.Get(t.Context(), requestKey("name"))
	require.ErrorIs(t, err, jetstream.ErrKeyNotFound)
}

func TestARequestIsStoredWithoutItsSecretsAndRemovedOnceItExpires(t *testing.T) {
	r := newRig(t)
	d := draft()
	d.Secret, d.Headers = "CANARY-secret", map[string]string{"X-Key": "CANARY-header"}
	hook, err := r.createOnce("CANARY-name", "CANARY-body", d)
	require.NoError(t, err)
	key := requestKey("CANARY-name")
	stored, err := r.broker.Config.Get(t.Context(), key)
	require.NoError(t, err)
	digest := sha256.Sum256([]byte("CANARY-body"))
	for _, secret := range []string{"CANARY", hex.EncodeToString(digest[:]), base64.StdEncoding.EncodeToString(digest[:])} {
		require.NotContains(t, string(stored.Value()), secret)
	}

	expired := regexp.MustCompile(`"expires":"\d{4}`).ReplaceAll(stored.Value(), []byte(`"expires":"2000`))
	expire := func() {
		_, err := r.broker.JS.Publish(t.Context(), broker.ConfigSubjectPrefix+key, expired)
		require.NoError(t, err)
	}
	expire()
	another, err := r.createOnce("CANARY-name", "another body", d)
	require.NoError(t, err)
	require.NotEqual(t, hook.ID, another.ID)

	_, err = r.createOnce("live", "body", d)
	require.NoError(t, err)
	expire()
	r.Close()
	open(t, r.broker)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := r.broker.Config.Get(t.Context(), key)
		assert.ErrorIs(c, err, jetstream.ErrKeyNotFound)
	}, time.Minute, 10*time.Millisecond)
	_, err = r.broker.Config.Get(t.Context(), requestKey("live"))
	require.NoError(t, err)
}
