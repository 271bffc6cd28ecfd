package retention

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookline/hookline/internal/broker"
)

const (
	// paddedKey holds, in the state bucket, the date of the newest erasure that padding has followed.
	paddedKey = "padded-after-erasure"
	// blockBytes is the size of each file of HOOKLINE_EVENTS.
	blockBytes = 8 << 20
)

// shred overwrites the sealed payloads that have been erased. While the views are behind, it leaves j.unshredded set.
func (j *Job) shred(ctx context.Context) error {
	j.unshredded.Store(false)
	if err := j.cfg.Registry.Sync(ctx); err != nil || !j.cfg.Registry.HasErasures() {
		return err
	}
	if err := j.awaitViews(ctx); errors.Is(err, errHeldBack) {
		j.unshredded.Store(true)
	} else if err != nil {
		return err
	}
	for count := 0; ; {
		refs, err := j.cfg.Views.Shreds(ctx)
		if err != nil {
			return err
		}
		if count += len(refs); len(refs) == 0 {
			if err = j.cfg.Payloads.ShredOrphans(ctx); err == nil && count > 0 {
				j.cfg.Log.Info().Int("payloads", count).Msg("overwrote erased payloads")
			}
			return err
		}
		for _, ref := range refs {
			if err := j.cfg.Payloads.Shred(ctx, ref); err != nil {
				return err
			}
		}
		if err := j.cfg.Views.Shredded(ctx, refs); err != nil {
			return err
		}
	}
}

// padPublished fills up the last file of HOOKLINE_EVENTS, once after any number of erasures. That stream deletes no single
// message, and a purge frees only whole files. An erased event would so stay on disk until a quiet server had filled its file.
func (j *Job) padPublished(ctx context.Context) error {
	b, newest := j.cfg.Broker, j.cfg.Registry.NewestErasure()
	if newest.IsZero() {
		return nil
	}
	padded, err := broker.Load[time.Time](ctx, b, paddedKey)
	if err != nil || !newest.After(padded.Value) {
		return err
	}
	state, err := b.Events.State(ctx)
	if err != nil {
		return err
	}
	zeros := make([]byte, min(b.MaxPayload(), 1<<20))
	for left := blockBytes; left > 0 && state.LastSeq > 0; left -= len(zeros) {
		_, err := b.Events.TryWrite(ctx, &nats.Msg{Subject: broker.PaddingSubject, Data: zeros})
		if errors.Is(err, broker.ErrFull) || errors.Is(err, broker.ErrBusy) {
			return nil // The next run tries again.
		} else if err != nil {
			return err
		}
	}
	date, _ := json.Marshal(newest) // It has been encoded before.
	if _, err := b.State.Put(ctx, paddedKey, date); err != nil {
		return fmt.Errorf("save %s: %w", paddedKey, err)
	}
	return nil
}
