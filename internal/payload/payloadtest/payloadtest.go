// Package payloadtest gives a test a store of sealed payloads.
package payloadtest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/internal/vault"
)

// New opens one on a test's broker and registry.
func New(t testing.TB, b *broker.Broker, r *registry.Registry) *payload.Store {
	t.Helper()
	v, err := vault.New(strings.Repeat("k", vault.MinKeyLength))
	require.NoError(t, err)
	s, err := payload.Open(t.Context(), b, r, v)
	require.NoError(t, err)
	return s
}

// Apart opens one and its registry on a broker of their own, so that the test's record gains no fact.
func Apart(t testing.TB) (*payload.Store, *registry.Registry) {
	t.Helper()
	b := brokertest.New(t)
	r := registrytest.New(t, b)
	return New(t, b, r), r
}
