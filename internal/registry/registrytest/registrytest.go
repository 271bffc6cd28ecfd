// Package registrytest gives a test a registry on its broker.
package registrytest

import (
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/vault"
	"github.com/hookline/hookline/policy"
)

// New opens a registry, and closes it when the test ends.
func New(t testing.TB, b *broker.Broker) *registry.Registry {
	t.Helper()
	v, err := vault.New(strings.Repeat("k", vault.MinKeyLength))
	require.NoError(t, err)
	r, err := registry.Open(t.Context(), registry.Config{Broker: b, Vault: v, Log: zerolog.Nop()})
	require.NoError(t, err)
	t.Cleanup(r.Close)
	return r
}

// Webhook creates one in the default scheme, under the default policy unless d has another.
func Webhook(t testing.TB, r *registry.Registry, d registry.Draft) *registry.Webhook {
	t.Helper()
	if d.Policy.Timeout == 0 {
		d.Policy = policy.Default()
	}
	hook, err := r.CreateWebhook(t.Context(), registry.AdminActor, events.DefaultScheme, uuid.Nil, d)
	require.NoError(t, err)
	return hook
}
