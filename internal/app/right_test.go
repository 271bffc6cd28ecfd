package app_test

import (
	"context"
	"crypto/ed25519"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/app"
	"github.com/hookline/hookline/internal/app/publish"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/payload/payloadtest"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/internal/views/viewstest"
	"github.com/hookline/hookline/policy"
)

func newApp(t *testing.T) *app.App {
	b := brokertest.New(t)
	r := registrytest.New(t, b)
	payloads := payloadtest.New(t, b, r)
	a, err := app.New(app.Config{
		Broker: b, Registry: r, Payloads: payloads, Views: viewstest.SQLite(t), Publisher: &publish.Publisher{Broker: b, Registry: r, Payloads: payloads, MaxPayload: 1024},
		AdminToken: "the-admin-token", DefaultPolicy: policy.Default(), Retention: time.Hour,
		AuditKey: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)),
		Rebuild:  func(context.Context, func(done, total uint64)) error { return nil },
	})
	require.NoError(t, err)
	return a
}

// callAs gives a use case the caller, the default scheme for each string, and zero for the rest.
func callAs(ctx context.Context, who app.Caller, useCase reflect.Value) error {
	var args []reflect.Value
	for in := range useCase.Type().Ins() {
		switch in {
		case reflect.TypeFor[context.Context]():
			args = append(args, reflect.ValueOf(ctx))
		case reflect.TypeFor[app.Caller]():
			args = append(args, reflect.ValueOf(who))
		case reflect.TypeFor[string]():
			args = append(args, reflect.ValueOf(events.DefaultScheme))
		default:
			args = append(args, reflect.Zero(in))
		}
	}
	results := useCase.Call(args)
	err, _ := reflect.TypeAssert[error](results[len(results)-1])
	return err
}

// A surface that checks nothing must still give nothing away.
func TestEveryUseCaseChecksItsCaller(t *testing.T) {
	refused := map[string]struct {
		who  app.Caller
		kind app.Kind
	}{
		"nobody": {app.Caller{}, app.Unauthenticated},
		"another scheme's token": {app.Caller{Token: events.Token{
			SchemeID: "other", Scopes: []events.Scope{events.ScopeRead, events.ScopePublish, events.ScopeManage},
		}}, app.Forbidden},
		"a token without scopes": {app.Caller{Token: events.Token{SchemeID: events.AllSchemes}}, app.Forbidden},
	}
	// Every token may read the catalogue.
	forAnyToken := func(name string) bool { return strings.HasPrefix(name, "EventType") }

	walked := 0
	for method, useCase := range reflect.ValueOf(newApp(t)).Methods() {
		if slices.Contains([]string{"Authenticate", "Identify", "Links"}, method.Name) {
			continue
		}
		walked++
		require.Contains(t, slices.Collect(useCase.Type().Ins()), reflect.TypeFor[app.Caller](), "%s takes no caller", method.Name)
		for name, want := range refused {
			if want.kind == app.Forbidden && forAnyToken(method.Name) {
				continue
			}
			if err := callAs(t.Context(), want.who, useCase); assert.Error(t, err, "%s admits %s", method.Name, name) {
				assert.Equal(t, want.kind, app.Explain(err).Kind, "%s, called by %s: %v", method.Name, name, err)
			}
		}
	}
	require.Greater(t, walked, 30)
}
