package main

import (
	"context"
	"net/http"
	"strconv"
)

// population is the webhooks of a load, numbered from 0 and spread evenly over schemes of their own.
type population struct {
	server    *server
	perScheme int
	ids       []string
}

func schemeID(i int) string { return "load" + strconv.Itoa(i) }

func (s *server) populate(ctx context.Context, schemes, perScheme int, describe func(i int) webhook) (*population, error) {
	if err := flatOut(ctx, schemes, func(ctx context.Context, i int) error { return s.addScheme(ctx, schemeID(i)) }); err != nil {
		return nil, err
	}
	p := &population{server: s, perScheme: perScheme, ids: make([]string, schemes*perScheme)}
	return p, flatOut(ctx, len(p.ids), func(ctx context.Context, i int) (err error) {
		p.ids[i], err = s.addWebhook(ctx, schemeID(i/perScheme), describe(i))
		return err
	})
}

// publish sends one batch of events, numbered from 0, to each of the first schemes.
func (p *population) publish(ctx context.Context, schemes, events int) error {
	body := batchOf(events, func(to []byte, i int) []byte { return numberedEvent(to, benchType, i) })
	return flatOut(ctx, schemes, func(ctx context.Context, i int) error {
		return postIn(ctx, schemeID(i), p.server.URL+"/api/Event/Batch", body)
	})
}

// patch makes the same change to every webhook.
func (p *population) patch(ctx context.Context, change string) error {
	return flatOut(ctx, len(p.ids), func(ctx context.Context, i int) error {
		_, _, err := call(ctx, schemeID(i/p.perScheme), http.MethodPatch, p.server.URL+"/api/Webhook/"+p.ids[i], []byte(change))
		return err
	})
}
