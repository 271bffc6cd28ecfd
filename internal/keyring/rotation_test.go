package keyring_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/keyring"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/vault"
	"github.com/hookline/hookline/policy"
)

// ringOf makes each key of one letter. "" leaves the previous key out.
func ringOf(t *testing.T, key, previous string) *keyring.Ring {
	ring, err := keyring.New(strings.Repeat(key, vault.MinKeyLength), strings.Repeat(previous, vault.MinKeyLength))
	require.NoError(t, err)
	return ring
}

// process is as much of a copy as a rotation concerns.
type process struct {
	*keyring.Member
	*registry.Registry
	t        *testing.T
	finished atomic.Bool
}

func join(t *testing.T, b *broker.Broker, key, previous string) *process {
	member, err := ringOf(t, key, previous).Join(t.Context(), b)
	require.NoError(t, err)
	t.Cleanup(member.Leave)
	r, err := registry.Open(t.Context(), registry.Config{Broker: b, Vault: member.Vault, Log: zerolog.Nop()})
	require.NoError(t, err)
	t.Cleanup(r.Close)
	return &process{Member: member, Registry: r, t: t}
}

func (p *process) rotation() keyring.Rotation {
	return keyring.Rotation{
		Reseal: p.Reseal, CountCopies: func(context.Context) (int, error) { return 0, nil },
		Finished: func() error {
			p.finished.Store(true)
			return nil
		},
	}
}

func (p *process) start(rotation keyring.Rotation) (stop func()) {
	return brokertest.Run(p.t, func(ctx context.Context) error { return p.Run(ctx, rotation) })
}

func (p *process) rotate() {
	defer p.start(p.rotation())()
	require.Eventually(p.t, p.finished.Load, time.Minute, 10*time.Millisecond)
}

// create makes a webhook once for each name, as under an Idempotency-Key.
func (p *process) create(scheme, name string) *registry.Webhook {
	hook, err := registry.Once(p.t.Context(), p.Registry, registry.Request{Name: name}, func(ctx context.Context) (*registry.Webhook, error) {
		return p.CreateWebhook(ctx, registry.AdminActor, scheme, uuid.Nil, registry.Draft{
			URL: "https://shop.example/", Headers: map[string]string{"X-Key": name}, Policy: policy.Default(),
			OAuth2: &events.OAuth2{TokenURL: "https://id.example/", ClientID: "shop", ClientSecret: name},
		})
	})
	require.NoError(p.t, err)
	return hook
}

// act answers with its first run's seed, as a repeat under an Idempotency-Key does.
func (p *process) act() []byte {
	answer, err := p.Act(p.t.Context(), registry.Request{Name: "action"}, func(seed []byte) ([]byte, error) { return seed, nil })
	require.NoError(p.t, err)
	return answer
}

func (p *process) requireHas(hook *registry.Webhook, name string) {
	now, found := p.Webhook(hook.SchemeID, hook.ID)
	require.True(p.t, found)
	require.Equal(p.t, hook.Draft(), now.Draft())
	require.Equal(p.t, hook.UpdatedDate, now.UpdatedDate)
	require.Equal(p.t, hook.Secret(), p.create(hook.SchemeID, name).Secret(), "a repeat gets the first answer")
}

func requireRefused(t *testing.T, b *broker.Broker, key, previous, remedy string) {
	t.Helper()
	_, err := ringOf(t, key, previous).Join(t.Context(), b)
	for _, err := range []error{err, ringOf(t, key, previous).Check(t.Context(), b.JS)} {
		require.ErrorIs(t, err, vault.ErrWrongKey)
		require.ErrorContains(t, err, remedy)
	}
}

func TestARotationThatIsCutOffResumesAndMovesEverything(t *testing.T) {
	t.Parallel()
	b := brokertest.New(t)
	old := join(t, b, "a", "")
	hook, operators := old.create(events.DefaultScheme, "one"), old.create(events.ServerScope, "two")
	deleted, answer := old.create(events.DefaultScheme, "three"), old.act()
	require.NoError(t, old.DeleteWebhook(t.Context(), registry.AdminActor, deleted.SchemeID, deleted.ID))
	keys := map[string][]byte{keyring.Audit: nil, "other": nil}
	for name := range keys {
		var err error
		keys[name], err = keyring.Key(t.Context(), b, old.Vault, name)
		require.NoError(t, err)
	}
	require.NoError(t, b.SavePosition(t.Context(), "kept", 7))
	require.NoError(t, b.SavePosition(t.Context(), "deleted", 7))
	require.NoError(t, b.State.Delete(t.Context(), "deleted"))
	old.Close()
	facts := len(brokertest.Facts(t, b))
	requireRefused(t, b, "b", "", "give it as --previous-encryption-key")
	requireRefused(t, b, "b", "c", "neither")

	// It stops with the registry moved, and the generated keys not.
	cut, reached := join(t, b, "b", "a"), make(chan struct{})
	rotation := cut.rotation()
	rotation.Reseal = func(ctx context.Context, all bool) error {
		err := cut.Reseal(ctx, all)
		close(reached)
		<-ctx.Done()
		return errors.Join(err, ctx.Err())
	}
	stop := cut.start(rotation)
	<-reached
	stop()
	cut.Close()
	require.False(t, cut.finished.Load())
	requireRefused(t, b, "a", "", "set --encryption-key")
	for _, wrong := range [][2]string{{"b", ""}, {"b", "c"}, {"a", "b"}, {"c", "b"}} {
		requireRefused(t, b, wrong[0], wrong[1], "has not finished")
	}

	for _, pair := range [][2]string{{"b", "a"}, {"c", "b"}} {
		both := join(t, b, pair[0], pair[1])
		both.rotate()
		both.Close()
		requireRefused(t, b, pair[1], "", "set --encryption-key")

		next := join(t, b, pair[0], "")
		next.requireHas(hook, "one")
		next.requireHas(operators, "two")
		require.Equal(t, answer, next.act())
		require.Len(t, next.Webhooks(events.DefaultScheme), 1)
		for name, want := range keys {
			key, err := keyring.Key(t.Context(), b, next.Vault, name)
			require.NoError(t, err)
			require.Equal(t, want, key)
		}
		next.Close()
	}
	require.Len(t, brokertest.Facts(t, b), facts)
	for reader, want := range map[string]uint64{"kept": 7, "deleted": 0} {
		position, _, err := b.Position(t.Context(), reader)
		require.NoError(t, err)
		require.Equal(t, want, position)
	}
	require.False(t, join(t, b, "c", "a").Rotates(), "a key that was not the last must not be said to have been moved from")
}

func TestWhatWasSealedBeforeTheSwitchIsStoredUnderTheNewKey(t *testing.T) {
	t.Parallel()
	b := brokertest.New(t)
	join(t, b, "a", "").Close()
	both := join(t, b, "b", "a")
	// The copy that answers repeats is stored last.
	hook, err := registry.Once(t.Context(), both.Registry, registry.Request{Name: "one"}, func(ctx context.Context) (*registry.Webhook, error) {
		defer both.Vault.Switch()
		return both.CreateWebhook(ctx, registry.AdminActor, events.DefaultScheme, uuid.Nil, registry.Draft{URL: "https://shop.example/", Policy: policy.Default()})
	})
	require.NoError(t, err)
	require.NoError(t, both.DeleteWebhook(t.Context(), registry.AdminActor, hook.SchemeID, hook.ID))

	next, err := registry.Open(t.Context(), registry.Config{Broker: b, Vault: vaultOf(t, "b")})
	require.NoError(t, err)
	defer next.Close()
	require.Equal(t, hook.Secret(), (&process{Registry: next, t: t}).create(hook.SchemeID, "one").Secret())
}

func TestACopyThatWasOutOfReachStopsAndWhatItStoredIsMoved(t *testing.T) {
	t.Parallel()
	nats := brokertest.Server(t, server.Options{})
	b := brokertest.Connect(t, nats)
	lost := join(t, brokertest.Connect(t, nats), "a", "")
	lost.Leave()
	join(t, b, "b", "a").rotate()

	_, err := lost.CreateWebhook(t.Context(), registry.AdminActor, events.DefaultScheme, uuid.Nil, registry.Draft{URL: "https://shop.example/", Policy: policy.Default()})
	require.NoError(t, err)
	require.ErrorIs(t, lost.Run(t.Context(), lost.rotation()), vault.ErrWrongKey)
	lost.Close()

	join(t, b, "b", "a").rotate()
	require.Len(t, join(t, b, "b", "").Webhooks(events.DefaultScheme), 1)
}

// lines is a log that a test can wait on.
type lines chan []byte

func (l lines) Write(line []byte) (int, error) {
	l <- bytes.Clone(line)
	return len(line), nil
}

func TestARotationWaitsForEveryCopyThatLacksTheNewKey(t *testing.T) {
	t.Parallel()
	for name, other := range map[string][]string{"the old key alone": {"a", ""}, "another new key": {"c", "a"}, "the keys swapped": {"a", "b"}, "an older version": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := brokertest.Connect(t, brokertest.Server(t, server.Options{}))
			join(t, b, "a", "").Leave()
			p, log := join(t, b, "b", "a"), make(lines, 10)
			rotation := p.rotation()
			if rotation.Log = zerolog.New(log); other != nil {
				join(t, b, other[0], other[1])
			} else {
				rotation.CountCopies = func(context.Context) (int, error) { return 2, nil }
			}
			defer p.start(rotation)()
			require.Regexp(t, `"copies":1,.*waits for copies`, string(<-log))
			require.Equal(t, vaultOf(t, "a").ID(), p.Vault.ID())
		})
	}
}
