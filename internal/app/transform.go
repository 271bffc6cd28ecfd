package app

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/filter"
	"github.com/hookline/hookline/internal/quota"
)

// transformPatience is how long a preview or a test waits for its scheme's turn.
const transformPatience = 10 * time.Second

// awaitTransformTurn takes one of a.transforming, which the caller releases.
func (a *App) awaitTransformTurn(ctx context.Context, scheme string) error {
	err := a.transforming.Take(ctx, scheme, 1)
	if errors.Is(err, quota.ErrNoRoom) {
		return refuse(Busy, "this scheme asks for transformations faster than they can be run; send the request again shortly")
	}
	return err
}

// PreviewTransform returns the body that a transformation makes of an event. It stores nothing.
func (a *App) PreviewTransform(ctx context.Context, who Caller, scheme, expression string, sample TestEvent) (_ []byte, err error) {
	if err := a.Check(who, scheme, Manage); err != nil {
		return nil, err
	}
	if expression = strings.TrimSpace(expression); expression == "" {
		return nil, invalid("transform: is required")
	}
	if sample.Type = strings.TrimSpace(sample.Type); sample.isOwn() {
		sample, err = ownTest(uuid.Nil)
	} else {
		sample, err = a.withPayload(sample)
	}
	if err == nil {
		err = a.awaitTransformTurn(ctx, scheme)
	}
	if err != nil {
		return nil, err
	}
	defer a.transforming.Release(scheme, 1)
	compiled, err := filter.CompileTransform(expression)
	if err != nil {
		return nil, invalid("transform: %v", err)
	}
	event := &filter.Event{Type: sample.Type, Payload: sample.Payload, ID: events.NewID().String(), Time: events.Now()}
	body, failure := compiled.Apply(event, a.cfg.Publisher.MaxPayload)
	if failure != nil {
		return nil, invalid("transform: fails on this event: %v", failure)
	}
	return body, nil
}
