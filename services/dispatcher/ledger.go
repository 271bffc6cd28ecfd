package dispatcher

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookline/hookline/internal/broker"
)

// How long HOOKLINE_PROGRESS keeps an entry that no later write will replace.
const (
	// endedTTL covers a repeat of the log's message, and the views' lag behind a manual retry.
	endedTTL = "2m"
	// openTTL only clears what a race leaves behind. It is longer than any wait.
	openTTL = "9600h"
)

// maxKept bounds the accounts that outlive their jobs, at some 25 MiB.
const maxKept = 2 * sharedPending

// ledger knows the progress of the logs that this process holds jobs for.
type ledger struct {
	broker *broker.Broker
	tail   *tail

	mu       sync.Mutex
	accounts map[uuid.UUID]*account
	// kept lists the accounts that stay open without a job, until forget.
	kept   []uuid.UUID
	forgot bool
	recent recent
}

// account is one log's progress. Jobs of the same log share it, so a manual
// attempt and an automatic one take turns and see each other's outcome.
type account struct {
	// turn is held while a job reads or changes anything below it.
	turn sync.Mutex
	progress
	// stored is what HOOKLINE_PROGRESS holds, as far as this process has looked.
	stored progress
	loaded bool
	// open is set while the stored entry is there for a message that still waits.
	open bool
	// answered holds the manual retries that were made lately.
	answered []uuid.UUID

	// jobs and arrived are under the ledger's lock. arrived is what the jobs' messages said.
	jobs    int
	arrived progress
}

func openLedger(ctx context.Context, b *broker.Broker) (*ledger, error) {
	t, err := readTail(ctx, b)
	return &ledger{broker: b, tail: t, accounts: map[uuid.UUID]*account{}}, err
}

// open never waits for a job's turn to end, so pullers may call it.
func (l *ledger) open(id uuid.UUID, known progress) *account {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[id]
	if a == nil {
		before := l.recent.recall(id)
		a = &account{arrived: l.tail.logs[id].merge(before.progress), answered: before.answered}
		l.accounts[id] = a
	}
	a.jobs++
	a.arrived = a.arrived.merge(known)
	return a
}

func (l *ledger) close(id uuid.UUID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[id]
	if a.jobs--; a.jobs == 0 {
		delete(l.accounts, id)
		l.recent.remember(id, a.merge(a.arrived), a.answered) // Nobody is left to have the turn.
	}
}

// keep holds an open account past the end of its job. A crash during a move leaves
// the message in both places, and the second copy must learn what the first has done.
func (l *ledger) keep(id uuid.UUID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.forgot && len(l.kept) < maxKept {
		l.accounts[id].jobs++
		l.kept = append(l.kept, id)
	}
}

// forget drops what was only needed to recover from the last crash.
func (l *ledger) forget(ctx context.Context) error {
	l.mu.Lock()
	kept := l.kept
	l.kept, l.forgot = nil, true
	l.mu.Unlock()
	for _, id := range kept {
		l.close(id)
	}
	return l.broker.State.Delete(ctx, tailsKey)
}

// arrived is what the tail and the log's messages have said. It does not wait for the turn.
func (l *ledger) arrived(a *account) progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	return a.arrived
}

// take waits for the account's turn, which the caller must unlock.
func (l *ledger) take(a *account) {
	a.turn.Lock()
	a.progress = a.merge(l.arrived(a))
}

// load adds what is stored to an account whose turn the caller has.
func (l *ledger) load(ctx context.Context, id uuid.UUID, a *account) error {
	if a.loaded {
		return nil
	}
	m, err := l.broker.Progress.GetLastMsgForSubject(ctx, broker.ProgressPrefix+id.String())
	if err == nil {
		a.open = m.Header.Get(jetstream.MsgTTLHeader) != endedTTL
		a.stored, err = decodeProgress(m.Data)
	} else if errors.Is(err, jetstream.ErrMsgNotFound) {
		err = nil
	}
	a.progress, a.loaded = a.merge(a.stored), err == nil
	return err
}

// save stores an account whose turn the caller has.
func (l *ledger) save(ctx context.Context, id uuid.UUID, a *account, ttl string) error {
	msg := &nats.Msg{Subject: broker.ProgressPrefix + id.String(), Data: a.encode()}
	if ttl != "" {
		msg.Header = nats.Header{jetstream.MsgTTLHeader: {ttl}}
	}
	_, err := l.broker.Progress.WritePatiently(ctx, msg)
	a.stored, a.open = a.progress, ttl != endedTTL
	return err
}

func (a *account) isStored() bool { return a.stored != progress{} }

func (a *account) isDue() bool { return !a.Due.After(time.Now()) }
