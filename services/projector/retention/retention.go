// Package retention removes expired logs and deleted schemes from the streams
// and the views. docs/retention.md describes what goes, and when.
package retention

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/payload"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/services/projector/ledger"
)

// While the disk is full, the rest after a run is as long as the run, within these bounds.
const minRest, maxRest = 250 * time.Millisecond, 2 * time.Second

// Config holds what the job cleans, and how often.
type Config struct {
	Broker   *broker.Broker
	Registry *registry.Registry
	Payloads *payload.Store
	Views    *views.Store
	// Retention is the flag's value. The stored setting outranks it.
	Retention time.Duration
	Interval  time.Duration
	Log       zerolog.Logger
}

// Job must run in one process at a time: the one that runs the projector.
type Job struct {
	cfg Config
	// deleted holds a signal once a scheme has been deleted.
	deleted chan struct{}
	// unshredded is set from an erasure until its sealed payloads are being overwritten.
	unshredded atomic.Bool
	ledger     ledger.Ledger

	// working guards the rest.
	working sync.Mutex
	// erasing is set while a deleted scheme still has facts in the record.
	erasing bool
	sweeps  sweeps
}

// New checks cfg.
func New(cfg Config) (*Job, error) {
	switch {
	case cfg.Broker == nil || cfg.Registry == nil || cfg.Payloads == nil || cfg.Views == nil:
		return nil, errors.New("the retention job needs a broker, a registry, payloads and views")
	case cfg.Retention <= 0:
		return nil, fmt.Errorf("--webhook-log-retention is %s; it must be above zero", cfg.Retention)
	case cfg.Interval <= 0:
		return nil, fmt.Errorf("--retention-interval is %s; it must be above zero", cfg.Interval)
	}
	return &Job{cfg: cfg, deleted: make(chan struct{}, 1), ledger: ledger.Ledger{Broker: cfg.Broker}}, nil
}

// Run makes a run at once and then one every interval, or one after another while
// the disk is full, and erases each scheme as it is deleted and each sealed payload as it is erased. It
// returns when ctx ends or something fails, and can then be called again.
func (j *Job) Run(ctx context.Context) error {
	state, err := j.cfg.Broker.Log.State(ctx)
	if err != nil {
		return err
	}
	j.working.Lock()
	j.sweeps = sweeps{} // The record may have lost its end since the last call.
	j.working.Unlock()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		news := deletionsAfter(state.LastSeq)
		news.Subjects = append(news.Subjects, events.LogSubject("*", events.TypePayloadErased))
		return j.cfg.Broker.Log.Follow(ctx, news, broker.Each(func(m broker.Message) error {
			if strings.HasSuffix(m.Subject, ".payload.erased") {
				j.unshredded.Store(true)
			} else {
				broker.Signal(j.deleted)
			}
			return nil
		}))
	})
	group.Go(func() error {
		ticker := time.NewTicker(j.cfg.Interval)
		defer ticker.Stop()
		err := j.RunOnce(ctx)
		for rest := minRest; err == nil; {
			select {
			case <-ctx.Done():
				err = ctx.Err()
			case <-ticker.C:
				err = j.RunOnce(ctx)
			case <-time.After(rest):
				began := time.Now()
				if j.cfg.Broker.Full.Load() {
					err = j.RunOnce(ctx)
				} else {
					err = j.eraseDeleted(ctx, false)
				}
				rest = min(max(time.Since(began), minRest), maxRest)
			case <-j.deleted:
				err = j.eraseDeleted(ctx, true)
			}
		}
		return err
	})
	return group.Wait()
}

// eraseDeleted goes on with an erasure that was held back, and with news set looks for more.
func (j *Job) eraseDeleted(ctx context.Context, news bool) error {
	j.working.Lock()
	defer j.working.Unlock()
	if j.unshredded.Load() {
		if err := j.shred(ctx); err != nil {
			return err
		}
	}
	if !news && !j.erasing {
		return nil
	}
	return j.eraseSchemes(ctx)
}

// run is one pass over the schemes of one group.
type run struct {
	*Job
	group
	// swept is the position through which the record holds only their configuration facts and carried copies.
	swept uint64
	// carried holds the logs that have copies.
	carried map[views.LogKey]bool
	report  *report
}

// RunOnce removes what has expired by now. Whatever a reader or a rebuild
// holds back is left to a later run, and is no error.
func (j *Job) RunOnce(ctx context.Context) error {
	j.working.Lock()
	defer j.working.Unlock()
	for _, step := range []func(context.Context) error{j.cfg.Registry.Sync, j.padPublished, j.shred, j.eraseSchemes} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	groups := groupSchemes(j.cfg.Registry.Schemes(), j.cfg.Registry.Retention(j.cfg.Retention), events.Now())
	report, err := openReport(ctx, j.cfg.Broker, groups.server().cutoff)
	if err != nil {
		return err
	}
	if err := j.trimStreams(ctx, groups, report); err != nil {
		return err
	}
	swept, err := j.expireGroups(ctx, groups, report)
	if errors.Is(err, errHeldBack) {
		j.cfg.Log.Warn().Err(err).Msg("left expired logs to a later run")
	} else if err != nil {
		return err
	}
	if err := j.shrinkViews(ctx); err != nil {
		return err
	}
	return j.finish(ctx, report, swept)
}

// expireGroups returns how far it has swept each group, the server's first.
func (j *Job) expireGroups(ctx context.Context, groups groups, report *report) (swept []uint64, err error) {
	swept = make([]uint64, len(groups))
	if err := j.sweeps.regroup(ctx, j.cfg.Broker.Log, groups); err != nil {
		return swept, err
	}
	if err := j.saveUsageIfDue(ctx); err != nil {
		return swept, err
	}
	carried, err := carriedLogs(ctx, j.cfg.Broker, "*")
	if err != nil {
		return swept, err
	}
	for i, g := range groups {
		r := &run{Job: j, group: g, report: report, carried: maps.Clone(carried)}
		maps.DeleteFunc(r.carried, func(log views.LogKey, _ bool) bool { return !g.has(log.Scheme) })
		err := r.expireLogs(ctx)
		swept[i] = r.swept
		j.sweeps.advance(g, r.swept)
		if err != nil {
			return swept, err
		}
	}
	return swept, nil
}

// shrinkViews leaves SQLite its free pages, which it uses again, unless the streams may need the room.
func (j *Job) shrinkViews(ctx context.Context) error {
	if !j.cfg.Broker.Room.Tight() && !j.cfg.Broker.Full.Load() {
		return nil
	}
	return j.cfg.Views.Shrink(ctx)
}

func (r *run) expireLogs(ctx context.Context) error {
	for _, step := range []func(context.Context) error{r.sweep, r.expireCarried, r.tidyLogs, r.tidyEvents, r.expirePayloads} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return r.cfg.Views.ExpireActivity(ctx, r.has, r.cutoff)
}
