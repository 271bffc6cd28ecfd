package app

import (
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/hookline/hookline/internal/app/publish"
	"github.com/hookline/hookline/internal/app/queued"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/limit"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/sieve"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/policy"
)

// Kind says what a caller can do about an [Error].
type Kind int

// The kinds.
const (
	// Unavailable is Hookline's own failure. A change may have been stored.
	Unavailable Kind = iota
	Invalid
	Unauthenticated
	Forbidden
	NotFound
	Conflict
	TooLarge
	// Busy means that nothing was stored, and that the same request may soon succeed.
	Busy
)

// Error is a refusal or a failure, in words for the caller.
type Error struct {
	Kind   Kind
	Detail string
	// RetryAfter is how long a caller who is refused as Busy should wait, if that is known.
	RetryAfter time.Duration
	// MissingLogs and RefusedLogs are those at fault in a manual retry.
	MissingLogs, RefusedLogs []uuid.UUID
	// Cause is for the server's log and not for the caller: it can name hosts and users.
	Cause error
}

func (e *Error) Error() string { return e.Detail }

func refuse(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Detail: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *Error { return refuse(Invalid, format, args...) }

// Explain says what a use case's error means to its caller. One that no
// package has marked as the caller's own fault comes from NATS.
func Explain(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if event, ok := errors.AsType[*publish.InvalidError](err); ok && event.TooLarge {
		return refuse(TooLarge, "%v", err)
	}
	if limited, ok := errors.AsType[*limit.RefusedError](err); ok && limited.RetryAfter == 0 {
		return refuse(Forbidden, "%v", err)
	} else if ok {
		return &Error{Kind: Busy, Detail: err.Error() + "; nothing was stored, so send the same again later", RetryAfter: limited.RetryAfter}
	}
	switch {
	case is[*registry.InvalidError](err), is[*policy.FieldError](err), is[*publish.InvalidError](err), isBadQuery(err):
		return invalid("%v", err)
	case errors.Is(err, registry.ErrMakerRevoked):
		return errNoSuchToken
	case errors.Is(err, registry.ErrNotFound):
		return refuse(NotFound, "%v", err)
	case errors.Is(err, registry.ErrExists):
		return refuse(Conflict, "%v", err)
	case errors.Is(err, broker.ErrFull):
		return refuse(Unavailable, "%v; send the request again, with the same ids, once there is room", broker.ErrFull)
	case errors.Is(err, queued.ErrViewsBehind):
		return refuse(Unavailable, "%v", err)
	case errors.Is(err, registry.ErrChecksBusy):
		return refuse(Busy, "%v; nothing was stored, so send fewer events, or the same again shortly", err)
	case errors.Is(err, broker.ErrBusy):
		return refuse(Busy, "%v; nothing was stored, so send the request again shortly", broker.ErrBusy)
	}
	return &Error{
		Kind: Unavailable, Cause: err,
		Detail: "NATS is unavailable or refused the request, and a change may or may not have been stored; try again shortly",
	}
}

// viewsError tells a query's own faults from the database's. Every error of the views goes through it.
func viewsError(err error) error {
	switch {
	case err == nil, is[*Error](err), isBadQuery(err), errors.Is(err, payload.ErrUnavailable):
		return err
	case errors.Is(err, views.ErrTimeout):
		return refuse(Unavailable, "%v", views.ErrTimeout)
	case errors.Is(err, views.ErrBusy):
		return refuse(Unavailable, "%v", views.ErrBusy)
	}
	return &Error{
		Kind: Unavailable, Cause: err,
		Detail: "the database is unavailable; events are still accepted and delivered, and logs can be read once it is back",
	}
}

func isBadQuery(err error) bool {
	return is[*sieve.Error](err) || errors.Is(err, views.ErrCursor) || errors.Is(err, views.ErrPageTooLarge)
}

func is[E error](err error) bool { return errors.As(err, new(E)) }
