package main

import (
	"context"
	"fmt"
	"net/http"
)

// svix compares publishing as Svix's SDKs do it, with a key on each request, against the native route with an id on each event.
// The runs go native, Svix, Svix, native, so that a drift in the machine's speed falls on both alike.
func (b *bench) svix(ctx context.Context) error {
	routes := []struct {
		name, path string
		// head comes before the payload.
		head string
	}{
		{"svix-native", "/api/Event", fmt.Sprintf(`{"type":%q,"data":`, benchType)},
		{"svix", "/api/v1/app/" + defaultScheme + "/msg?with_content=false", fmt.Sprintf(`{"eventType":%q,"payload":`, benchType)},
	}
	var perSecond [2]float64
	for _, which := range []int{0, 1, 1, 0} {
		route := routes[which]
		t, err := b.freshRate(ctx, route.name, "disk", func(s *server, n int) error {
			return flatOut(ctx, n, func(ctx context.Context, i int) error {
				header := adminHeader(defaultScheme)
				header.Set("Idempotency-Key", fmt.Sprintf("auto_%036d", i))
				_, _, err := callWith(ctx, header, http.MethodPost, s.URL+route.path, append(payload([]byte(route.head)), '}'))
				return err
			})
		})
		if err != nil {
			return err
		}
		progress("  %s: %s", route.name, t)
		perSecond[which] += t.perSecond / 2
	}
	ratio := perSecond[1] / perSecond[0]
	b.report.add("One message a request over Svix's API, `disk`", fmt.Sprintf("%.2f of the native route's %.0f/s", ratio, perSecond[0]), "0.9", ratio >= 0.9)
	return nil
}
