package registry_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/internal/vault"
	"github.com/hookline/hookline/policy"
)

const (
	admin = registry.AdminActor
	shop  = "https://shop.example/hooks"
)

type rig struct {
	*registry.Registry
	t      *testing.T
	broker *broker.Broker
	// seen counts the facts that news has returned.
	seen int
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return open(t, brokertest.New(t))
}

// newCopies returns the registries of two processes that share a NATS server.
func newCopies(t *testing.T) (first, second *rig) {
	t.Parallel()
	s := brokertest.Server(t, server.Options{})
	return open(t, brokertest.Connect(t, s)), open(t, brokertest.Connect(t, s))
}

func open(t *testing.T, b *broker.Broker) *rig {
	r := &rig{Registry: registrytest.New(t, b), t: t, broker: b}
	r.news()
	return r
}

// news returns the facts recorded since its last call.
func (r *rig) news() []events.Fact {
	facts := brokertest.Facts(r.t, r.broker)[r.seen:]
	r.seen += len(facts)
	return facts
}

func types(facts []events.Fact) string {
	var names []string
	for _, f := range facts {
		names = append(names, strings.TrimPrefix(string(f.Data.FactType()), "hookline."))
	}
	return strings.Join(names, " ")
}

func draft(eventTypes ...string) registry.Draft {
	return registry.Draft{URL: shop, EventTypes: eventTypes, Policy: policy.Default()}
}

func (r *rig) create(d registry.Draft) *registry.Webhook {
	r.t.Helper()
	return registrytest.Webhook(r.t, r.Registry, d)
}

func (r *rig) tryUpdate(id uuid.UUID, edit func(*registry.Draft)) (*registry.Webhook, error) {
	return r.UpdateWebhook(r.t.Context(), admin, "default", id, func(d *registry.Draft) error {
		edit(d)
		return nil
	})
}

func (r *rig) update(id uuid.UUID, edit func(*registry.Draft)) *registry.Webhook {
	r.t.Helper()
	hook, err := r.tryUpdate(id, edit)
	require.NoError(r.t, err)
	return hook
}

func (r *rig) current(id uuid.UUID) *registry.Webhook {
	r.t.Helper()
	hook, ok := r.Webhook("default", id)
	require.True(r.t, ok)
	return hook
}

func requireInvalid(t *testing.T, err error, want string) {
	t.Helper()
	var invalid *registry.InvalidError
	require.ErrorAs(t, err, &invalid, want)
	require.ErrorContains(t, err, want)
}

func TestARestartFindsEverythingAndRecordsNothing(t *testing.T) {
	r := newRig(t)
	hook, gone := r.create(draft("a")), r.create(draft())
	require.NoError(t, r.DeleteWebhook(t.Context(), admin, "default", gone.ID))
	require.NoError(t, r.SetRetention(t.Context(), admin, "7d"))
	_, text := r.token("default")
	r.Close()

	again := open(t, r.broker)
	require.Len(t, again.Webhooks(events.AllSchemes), 1)
	require.Equal(t, hook.Webhook, again.current(hook.ID).Webhook)
	require.Equal(t, hook.Draft(), again.current(hook.ID).Draft())
	require.Equal(t, 7*24*time.Hour, again.Retention(time.Hour))
	_, ok := again.Authenticate(text)
	require.True(t, ok)
	require.Equal(t, "scheme.created webhook.created webhook.created webhook.deleted setting.changed token.created", types(brokertest.Facts(t, r.broker)))
}

func TestTheWrongKeyIsRefused(t *testing.T) {
	r := newRig(t)
	r.create(draft())
	other, err := vault.New(strings.Repeat("x", vault.MinKeyLength))
	require.NoError(t, err)
	_, err = registry.Open(t.Context(), registry.Config{Broker: r.broker, Vault: other})
	require.ErrorIs(t, err, vault.ErrWrongKey)
	require.ErrorContains(t, err, "--encryption-key")
}

func TestAnotherCopySeesEachChangeOnceItHasSynced(t *testing.T) {
	first, second := newCopies(t)
	for range 20 {
		hook := first.create(draft())
		require.NoError(t, second.Sync(t.Context()))
		require.Equal(t, hook.Secret(), second.current(hook.ID).Secret())

		require.NoError(t, second.DeleteWebhook(t.Context(), admin, "default", hook.ID))
		require.NoError(t, first.Sync(t.Context()))
		require.Empty(t, first.Webhooks("default"))
	}
}

func TestAListenerHearsOfAChangeOnceItIsVisible(t *testing.T) {
	r := newRig(t)
	visible := make(chan bool, 10)
	r.OnWebhookChange(func(key registry.WebhookKey) {
		_, ok := r.Webhook(key.Scheme, key.ID)
		visible <- ok
	})
	r.create(draft())
	require.Eventually(t, func() bool { return len(visible) > 0 }, time.Minute, time.Millisecond)
	require.True(t, <-visible)
}
