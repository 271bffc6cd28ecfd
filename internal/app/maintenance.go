package app

import (
	"context"
	"errors"
	"io"

	"github.com/hookline/hookline/internal/views"
)

// Rebuild makes the views anew from the record. progress must not block.
func (a *App) Rebuild(ctx context.Context, who Caller, progress func(done, total uint64)) error {
	if err := a.Check(who, noScheme, AdminOnly); err != nil {
		return err
	}
	switch err := a.cfg.Rebuild(ctx, progress); {
	case errors.Is(err, views.ErrRebuilding):
		return refuse(Conflict, "%v", err)
	case err != nil:
		return &Error{Kind: Unavailable, Cause: err, Detail: "the rebuild failed and the old views stay; the server's log says why"}
	}
	return nil
}

// Backup returns the function that writes an archive, so that a refusal can come before an answer has begun.
func (a *App) Backup(who Caller) (func(context.Context, io.Writer) error, error) {
	if err := a.Check(who, noScheme, AdminOnly); err != nil {
		return nil, err
	}
	if a.cfg.Backup == nil {
		return nil, refuse(NotFound, "this process makes no backups")
	}
	return a.cfg.Backup, nil
}
