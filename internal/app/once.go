package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookline/hookline/internal/registry"
)

// MaxKeyLength bounds an idempotency key, in bytes.
const MaxKeyLength = 255

// Idempotency makes a use case that creates something, or [App.Act], safe to repeat. Without a Key it does nothing.
type Idempotency struct {
	Key string
	// Route keeps apart the keys of different operations.
	Route string
	// Body is the request's JSON. Its spacing and the order of its members do not count.
	Body []byte
}

// once runs create, unless the caller has sent the same request before. It then returns what that one created.
func once[T registry.Creation](ctx context.Context, a *App, who Caller, scheme string, create func(context.Context) (T, error)) (none T, _ error) {
	if who.Idempotency.Key == "" {
		return create(ctx)
	}
	request, err := a.request(who, scheme)
	if err != nil {
		return none, err
	}
	created, err := registry.Once(ctx, a.cfg.Registry, request, create)
	return created, who.Idempotency.explain(err)
}

// Act runs act, unless the caller has sent the same request before. It then returns that one's answer.
// act calls use cases that are not safe to repeat. Its seed is that of [registry.Registry.Act], or nil without a key.
func (a *App) Act(ctx context.Context, who Caller, scheme string, need Right, act func(seed []byte) (answer []byte, _ error)) ([]byte, error) {
	if err := a.Check(who, scheme, need); err != nil {
		return nil, err
	}
	if who.Idempotency.Key == "" {
		return act(nil)
	}
	request, err := a.request(who, scheme)
	if err != nil {
		return nil, err
	}
	answer, err := a.cfg.Registry.Act(ctx, request, act)
	return answer, who.Idempotency.explain(err)
}

func (a *App) request(who Caller, scheme string) (registry.Request, error) {
	key := who.Idempotency.Key
	if len(key) > MaxKeyLength {
		return registry.Request{}, invalid("Idempotency-Key: has %d bytes; the limit is %d", len(key), MaxKeyLength)
	}
	body := jsontext.Value(slices.Clone(who.Idempotency.Body))
	_ = body.Format(jsontext.ReorderRawObjects(true)) // An empty body stays as it is.
	// The date tells a scheme from a deleted one that had its id. The admin's id is zero.
	owner, _ := a.cfg.Registry.Scheme(scheme)
	return registry.Request{Name: fmt.Sprintf("%s %s %s %d %s", who.ID, who.Idempotency.Route, scheme, owner.CreatedDate.UnixMicro(), key), Body: body}, nil
}

func (i Idempotency) explain(err error) error {
	switch {
	case errors.Is(err, registry.ErrOtherBody):
		return refuse(Conflict, "Idempotency-Key: %.80q was used with another body; give each new request a key of its own", i.Key)
	case errors.Is(err, registry.ErrRunning):
		return refuse(Unavailable, "Idempotency-Key: %.80q %v; send the same again shortly for its answer", i.Key, err)
	}
	return err
}
