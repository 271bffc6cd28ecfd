package registry

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

const (
	// actionLease is how long the repeats of a request wait for a copy that has crashed in it.
	actionLease = 10 * time.Second
	// actionPoll is how often they look.
	actionPoll = 50 * time.Millisecond
	seedBytes  = 32
)

// ErrRunning ends a repeat that has waited for the first request as long as it could.
var ErrRunning = errors.New("belongs to a request that is still running")

// storedAction is what the bucket remembers of a request that [Registry.Act] runs.
type storedAction struct {
	// Memo is sealed. It is the seed until Done, and then the answer.
	Memo []byte `json:"memo"`
	Done bool   `json:"done,omitempty"`
	// LeaseEnd is in the future while the run with the request's Stamp goes on.
	LeaseEnd time.Time `json:"leaseEnd"`
}

func memoLabel(key string) string { return key + ".memo" }

// Act is [Once] for work that is not one entry of the bucket. Once act has succeeded, a repeat of
// the request gets its answer. One that comes while act runs, at any copy, waits for it.
//
// After a failure or a crash nobody knows how far act came, so a repeat runs it again. Each run
// gets the same random seed, with which it can choose what the last one chose.
func (r *Registry) Act(ctx context.Context, request Request, act func(seed []byte) (answer []byte, _ error)) ([]byte, error) {
	digest := sha256.Sum256(request.Body)
	run := &actionRun{registry: r, key: request.key(), digest: digest[:], stamp: rand.Text()}
	memo, done, err := run.begin(ctx)
	for errors.Is(err, ErrRunning) && broker.Sleep(ctx, actionPoll) == nil {
		if memo, done, err = run.begin(ctx); err != nil && ctx.Err() != nil {
			return nil, ErrRunning
		}
	}
	if err != nil || done {
		return memo, err
	}
	defer run.keepLease(ctx)()
	answer, err := act(memo)
	run.update(context.WithoutCancel(ctx), func(a *storedAction) {
		if a.LeaseEnd = (time.Time{}); err == nil {
			a.Memo, a.Done = r.cfg.Vault.Seal(memoLabel(run.key), answer), true
		}
	})
	return answer, err
}

// actionRun is one call of [Registry.Act].
type actionRun struct {
	registry   *Registry
	key, stamp string
	digest     []byte
}

// begin returns the answer of a run that is done, or else takes the lease and returns the seed.
func (run *actionRun) begin(ctx context.Context) (memo []byte, done bool, _ error) {
	vault := run.registry.cfg.Vault
	err := run.registry.change(ctx, run.key, func(e *entry) error {
		memo, done = make([]byte, seedBytes), false
		rand.Read(memo)
		if earlier := e.Request; earlier != nil && earlier.Action != nil && !earlier.expired() {
			digest, err := vault.Open(run.key, earlier.Digest)
			if err != nil {
				return err
			}
			running := earlier.Stamp != run.stamp && time.Now().Before(earlier.Action.LeaseEnd)
			switch same := bytes.Equal(digest, run.digest); {
			case running:
				return ErrRunning
			case !same && earlier.Action.Done:
				return ErrOtherBody
			case same:
				if memo, err = vault.Open(memoLabel(run.key), earlier.Action.Memo); err != nil {
					return err
				}
				if done = earlier.Action.Done; done {
					return errUnchanged
				}
			}
		}
		e.Request = &storedRequest{
			Digest: vault.Seal(run.key, run.digest), Expires: events.Now().Add(RequestLifetime), Stamp: run.stamp,
			Action: &storedAction{Memo: vault.Seal(memoLabel(run.key), memo), LeaseEnd: events.Now().Add(actionLease)},
		}
		return nil
	})
	return memo, done, err
}

// keepLease renews the lease until stop is called.
func (run *actionRun) keepLease(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for broker.Sleep(ctx, actionLease/4) == nil {
			run.update(ctx, func(a *storedAction) { a.LeaseEnd = events.Now().Add(actionLease) })
		}
	})
	return func() {
		cancel()
		renewing.Wait()
	}
}

// update edits the action, unless this run has ended or lost it. A failure leaves the lease to run out, and is not the caller's.
func (run *actionRun) update(ctx context.Context, edit func(*storedAction)) {
	limited, cancel := context.WithTimeout(ctx, actionLease)
	defer cancel()
	err := run.registry.change(limited, run.key, func(e *entry) error {
		if e.Request == nil || e.Request.Stamp != run.stamp || e.Request.Action.LeaseEnd.IsZero() {
			return errUnchanged
		}
		edit(e.Request.Action)
		return nil
	})
	if err != nil && ctx.Err() == nil {
		run.registry.cfg.Log.Warn().Err(err).Msg("could not store how far a request with an idempotency key has come; a repeat may run it again")
	}
}
