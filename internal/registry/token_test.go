package registry_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/registry"
)

var readOnly = []events.Scope{events.ScopeRead}

func (r *rig) token(scheme string) (events.Token, string) {
	r.t.Helper()
	token, text, err := r.CreateToken(r.t.Context(), admin, events.Token{SchemeID: scheme, Name: "ci", Scopes: []events.Scope{" READ", "read"}})
	require.NoError(r.t, err)
	return token, text
}

func TestATokenWorksUntilItsOwnSchemeRevokesIt(t *testing.T) {
	r := newRig(t)
	token, text := r.token(events.AllSchemes)
	require.Equal(t, readOnly, token.Scopes)
	require.Equal(t, events.ServerScope, r.news()[0].Scheme)
	for _, wrong := range []string{"", text + "a", token.ID.String()} {
		_, ok := r.Authenticate(wrong)
		require.False(t, ok)
	}

	require.ErrorIs(t, r.DeleteToken(t.Context(), admin, "default", token.ID), registry.ErrNotFound)
	found, _ := r.Authenticate(text)
	require.Equal(t, token, found)
	require.NoError(t, r.DeleteToken(t.Context(), admin, events.AllSchemes, token.ID))
	_, ok := r.Authenticate(text)
	require.False(t, ok)
}

func TestATokenStopsWorkingWhenItExpires(t *testing.T) {
	r := newRig(t)
	token, text, err := r.CreateToken(t.Context(), admin, events.Token{SchemeID: "default", Name: "ci", Scopes: readOnly, ExpiresDate: new(time.Now().Add(time.Second))})
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		_, ok := r.Authenticate(text)
		return !ok
	}, time.Minute, 10*time.Millisecond)
	require.False(t, time.Now().Before(*token.ExpiresDate))
}

func TestABadTokenIsRefusedByField(t *testing.T) {
	r := newRig(t)
	never := time.Date(9999, 12, 31, 23, 59, 59, 0, time.FixedZone("", -5*3600))
	for want, token := range map[string]events.Token{
		"name: is required":                 {Scopes: readOnly},
		"scopes: name at least one":         {Name: "ci"},
		`scopes[1]: "admin" is not a scope`: {Name: "ci", Scopes: []events.Scope{"read", "admin"}},
		"is in the past":                    {Name: "ci", Scopes: readOnly, ExpiresDate: &time.Time{}},
		"past the year 9999":                {Name: "ci", Scopes: readOnly, ExpiresDate: &never},
	} {
		token.SchemeID = "default"
		_, _, err := r.CreateToken(t.Context(), admin, token)
		requireInvalid(t, err, want)
	}
}
