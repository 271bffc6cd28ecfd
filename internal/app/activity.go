package app

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/policy"
)

// maxSteps keeps a series within what the views will sum up.
const maxSteps = 5000

// Activity counts and times the attempts, step by step.
func (a *App) Activity(ctx context.Context, who Caller, scheme string, since time.Time, step time.Duration) ([]views.Bucket, error) {
	if err := a.Check(who, scheme, ReadAcross); err != nil {
		return nil, err
	}
	switch {
	case step <= 0 || step%time.Minute != 0:
		return nil, invalid("step: %s is not a whole number of minutes", step)
	case since.Unix() < 0:
		return nil, invalid("since: is before 1970")
	case time.Since(since)/step >= maxSteps:
		return nil, invalid("step: %s makes over %d steps; give a longer one, or a later since", policy.Duration(step), maxSteps)
	}
	buckets, err := a.cfg.Views.Activity(ctx, scheme, since, step)
	return buckets, viewsError(err)
}

// WebhookActivity sums up one webhook's attempts.
type WebhookActivity struct {
	SchemeID  string    `json:"schemeId"`
	WebhookID uuid.UUID `json:"webhookId"`
	views.Bucket
}

// ActivityByWebhook covers the webhooks that had attempts. Those with the most failures come first.
func (a *App) ActivityByWebhook(ctx context.Context, who Caller, scheme string, since time.Time) ([]WebhookActivity, error) {
	if err := a.Check(who, scheme, ReadAcross); err != nil {
		return nil, err
	}
	buckets, err := a.cfg.Views.WebhookActivity(ctx, scheme, since)
	all := make([]WebhookActivity, 0, len(buckets))
	for hook, bucket := range buckets {
		all = append(all, WebhookActivity{hook.Scheme, hook.ID, bucket})
	}
	slices.SortFunc(all, func(x, y WebhookActivity) int {
		return cmp.Or(cmp.Compare(y.Failed, x.Failed), bytes.Compare(x.WebhookID[:], y.WebhookID[:]), cmp.Compare(x.SchemeID, y.SchemeID))
	})
	return all, viewsError(err)
}
