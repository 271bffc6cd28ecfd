package app

import (
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookline/hookline/internal/audit"
	"github.com/hookline/hookline/internal/broker"
)

// recheckInterval is how long a revoked token can go on following the record.
const recheckInterval = time.Second

func (a *App) record() audit.Record {
	return audit.Record{Broker: a.cfg.Broker, Payloads: a.cfg.Payloads, Views: a.cfg.Views}
}

// ReplayFacts gives emit the selected facts, in order. With follow it goes on
// with new ones, until ctx ends or the caller's token or the scheme is gone.
func (a *App) ReplayFacts(ctx context.Context, who Caller, selection audit.Selection, follow bool, emit func(audit.Entry) error) error {
	if err := a.Check(who, selection.Scheme, Audit); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	if follow {
		group.Go(func() error {
			for broker.Sleep(ctx, recheckInterval) == nil {
				if err := a.recheck(ctx, who, selection.Scheme, Audit); is[*Error](err) {
					return err
				}
			}
			return ctx.Err()
		})
	}
	group.Go(func() error { return a.record().Replay(ctx, selection, follow, emit) })
	return group.Wait()
}

// ExportFacts writes the selected facts as a signed hash chain. It sets the request's Actor.
func (a *App) ExportFacts(ctx context.Context, who Caller, request audit.ExportRequest, out io.Writer) error {
	if err := a.Check(who, request.Selection.Scheme, Audit); err != nil {
		return err
	}
	request.Actor = who.actor()
	err := audit.Exporter{Record: a.record(), Registry: a.cfg.Registry, Key: a.cfg.AuditKey}.Export(ctx, out, request)
	if errors.Is(err, audit.ErrOtherRecord) {
		return refuse(Conflict, "%v", err)
	}
	return err
}

// AuditKey returns the public key that verifies exports, in base64.
func (a *App) AuditKey(who Caller, scheme string) (string, error) {
	if err := a.Check(who, scheme, Audit); err != nil {
		return "", err
	}
	return audit.PublicHalf(a.cfg.AuditKey).String(), nil
}
