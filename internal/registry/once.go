package registry

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/events"
)

// RequestLifetime is how long a repeat is recognised.
const RequestLifetime = 24 * time.Hour

// requestKind is followed by the hash of a request's name.
const requestKind = "request"

// ErrOtherBody refuses a request that has the name of an earlier one, and another body.
var ErrOtherBody = errors.New("was used with another body")

// errRaced ends an attempt that a repeat has overtaken.
var errRaced = errors.New("a repeat of the request came first")

// Request is one that may be sent more than once.
type Request struct {
	// Name is the same for all its repeats, and for no other request.
	Name string
	Body []byte
}

func (r Request) key() string {
	return fmt.Sprintf("%s.%x", requestKind, sha256.Sum256([]byte(r.Name)))
}

// storedRequest is what the bucket remembers of a [Request].
type storedRequest struct {
	// Digest is the body's, sealed: a plain one would confirm guesses at a secret in it.
	Digest  []byte    `json:"digest"`
	Expires time.Time `json:"expires"`
	// Target is the key of what the request creates, whose entry then has Stamp.
	Target string `json:"target"`
	Stamp  string `json:"stamp"`
	// Created is that entry as it first was, so with its secrets sealed. It is nil until the creation is known to be stored.
	Created *entry `json:"created,omitempty"`
	// Action takes the place of Target and Created in a request that [Registry.Act] runs.
	Action *storedAction `json:"action,omitempty"`
}

// Creation is what [Once] can create.
type Creation interface {
	events.Scheme | *Webhook | events.EventType
}

// holdsCreation reports whether e has one of the types of [Creation].
func (e *entry) holdsCreation() bool {
	return e.Scheme != nil || e.Webhook != nil || e.EventType != nil
}

func creationOf[T Creation](r *Registry, e *entry) (created T, err error) {
	switch into := any(&created).(type) {
	case *events.Scheme:
		*into = *e.Scheme
	case *events.EventType:
		*into = *e.EventType
	case **Webhook:
		*into, err = r.load(e.Webhook)
	}
	return created, err
}

// Once runs create, which gives its context to one of the registry's Create methods. A repeat of
// the request creates nothing, and returns what the first one did. A refused request leaves no trace.
//
// No write spans two keys, so a creation takes three:
//
//  1. When all its checks have passed, it reserves the request's key, and names its target there.
//  2. It stores the target, with the reservation's stamp.
//  3. It copies the target into the request's entry, which answers repeats from then on.
//
// A repeat that finds only a reservation looks at the target. If that has the stamp, it
// does step 3. If not, it runs create with the same generated id, so that all who race
// do so for one key, which compare-and-swap gives to one of them. Nobody waits for a
// copy that may have crashed.
func Once[T Creation](ctx context.Context, r *Registry, request Request, create func(context.Context) (T, error)) (none T, _ error) {
	digest := sha256.Sum256(request.Body)
	a := &attempt{registry: r, key: request.key(), digest: digest[:]}
	for {
		first, err := a.firstCreation(ctx)
		if err != nil {
			return none, err
		}
		if first != nil {
			return creationOf[T](r, first)
		}
		created, createErr := create(context.WithValue(ctx, attemptKey{}, a))
		if createErr == nil && a.stored != nil {
			return created, a.finish(ctx, a.stored)
		}
		if errors.Is(createErr, errRaced) {
			continue
		}
		// What stood in the way may be a repeat's creation.
		if first, err = a.firstCreation(ctx); err != nil {
			return none, err
		}
		if first != nil {
			return creationOf[T](r, first)
		}
		return created, createErr
	}
}

// attempt is one call of [Once]. The context carries it to [Registry.change], whatever is being created.
type attempt struct {
	registry *Registry
	key      string
	digest   []byte
	// target is that of a reservation that was there already.
	target string
	// stored is the entry that the attempt last went to store.
	stored *entry
}

type attemptKey struct{}

// read returns nil for a request that is unknown or has expired, and [ErrOtherBody] for another's.
func (a *attempt) read(ctx context.Context) (*storedRequest, uint64, error) {
	e, revision, err := a.registry.read(ctx, a.key)
	if err != nil || e.Request == nil || e.Request.expired() {
		return nil, revision, err
	}
	digest, err := a.registry.cfg.Vault.Open(a.key, e.Request.Digest)
	if err == nil && !bytes.Equal(digest, a.digest) {
		err = ErrOtherBody
	}
	return e.Request, revision, err
}

func (s *storedRequest) expired() bool { return !time.Now().Before(s.Expires) }

// firstCreation returns what an earlier run of the request created, once that is visible and recorded, or else nil.
func (a *attempt) firstCreation(ctx context.Context) (*entry, error) {
	r := a.registry
	a.target, a.stored = "", nil
	request, revision, err := a.read(ctx)
	if request == nil || err != nil {
		return nil, err
	}
	if request.Created != nil {
		return request.Created, r.await(ctx, revision)
	}
	a.target = request.Target
	target, revision, err := r.read(ctx, request.Target)
	if err != nil || target.Stamp != request.Stamp || !target.holdsCreation() {
		return nil, err
	}
	if err := r.await(ctx, revision); err != nil {
		return nil, err
	}
	if err := r.record(ctx, request.Target, target, revision); err != nil {
		return nil, err
	}
	return &target, a.finish(ctx, &target)
}

// generatedID returns the id that an earlier run of the request generated, or else a new one.
func generatedID(ctx context.Context, generate func() uuid.UUID) uuid.UUID {
	if a, ok := ctx.Value(attemptKey{}).(*attempt); ok {
		if id, err := uuid.Parse(a.target[strings.LastIndexByte(a.target, '.')+1:]); err == nil {
			return id
		}
	}
	return generate()
}

// reserve does step 1 of [Once] and stamps e, if e is about to be stored as a request's creation.
func reserve(ctx context.Context, target string, e *entry) error {
	a, ok := ctx.Value(attemptKey{}).(*attempt)
	if !ok || e.Unrecorded == nil || !e.holdsCreation() {
		return nil
	}
	request, revision, err := a.read(ctx)
	switch {
	case err != nil:
		return err
	case request == nil:
		request = &storedRequest{
			Digest: a.registry.cfg.Vault.Seal(a.key, a.digest), Expires: events.Now().Add(RequestLifetime), Target: target, Stamp: rand.Text(),
		}
		if _, err := a.registry.write(ctx, a.key, entry{Request: request}, revision); errors.Is(err, jetstream.ErrKeyExists) {
			return errRaced
		} else if err != nil {
			return err
		}
	case request.Created != nil || request.Target != target:
		return errRaced
	}
	e.Stamp, a.stored = request.Stamp, e
	return nil
}

// finish does step 3 of [Once].
func (a *attempt) finish(ctx context.Context, target *entry) error {
	created := *target
	created.Unrecorded = nil
	return a.registry.change(ctx, a.key, func(e *entry) error {
		if e.Request == nil || e.Request.Stamp != created.Stamp || e.Request.Created != nil {
			return errUnchanged
		}
		e.Request.Created = &created
		return nil
	})
}

// putRequest keeps a request's expiry, which is all that the mirror needs of it.
func (r *Registry) putRequest(key string, request *storedRequest) {
	if delete(r.requests, key); request != nil {
		r.requests[key] = request.Expires
	}
}
