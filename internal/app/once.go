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

// Idempotency makes a use case that creates something safe to repeat. Without a Key it does nothing.
type Idempotency struct {
	Key string
	// Route keeps apart the keys of different operations.
	Route string
	// Body is the request's JSON. Its spacing and the order of its members do not count.
	Body []byte
}

// once runs create, unless the caller has sent the same request before. It then returns what that one created.
func once[T registry.Creation](ctx context.Context, a *App, who Caller, scheme string, create func(context.Context) (T, error)) (none T, _ error) {
	key := who.Idempotency.Key
	if key == "" {
		return create(ctx)
	}
	if len(key) > MaxKeyLength {
		return none, invalid("Idempotency-Key: has %d bytes; the limit is %d", len(key), MaxKeyLength)
	}
	body := jsontext.Value(slices.Clone(who.Idempotency.Body))
	_ = body.Format(jsontext.ReorderRawObjects(true)) // An empty body stays as it is.
	// The date tells a scheme from a deleted one that had its id. The admin's id is zero.
	owner, _ := a.cfg.Registry.Scheme(scheme)
	name := fmt.Sprintf("%s %s %s %d %s", who.ID, who.Idempotency.Route, scheme, owner.CreatedDate.UnixMicro(), key)

	created, err := registry.Once(ctx, a.cfg.Registry, registry.Request{Name: name, Body: body}, create)
	if errors.Is(err, registry.ErrOtherBody) {
		return none, refuse(Conflict, "Idempotency-Key: %.80q was used with another body; give each new request a key of its own", key)
	}
	return created, err
}
