package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	wideEvents       = 20
	wideWebhooks     = 200
	widePayloadBytes = 100 << 10
	// maxWideGrowth leaves each log 1 KiB beside the one payload.
	maxWideGrowth = widePayloadBytes + wideWebhooks<<10
)

// wide sends large events to many webhooks.
func (b *bench) wide(ctx context.Context) error {
	s, err := b.start(ctx, "disk")
	if err != nil {
		return err
	}
	defer s.stop()
	if err := flatOut(ctx, wideWebhooks, func(ctx context.Context, _ int) error { return s.webhook(ctx, b.receiver.url+"/ok", benchType) }); err != nil {
		return err
	}
	before, err := s.viewsBytes(ctx)
	if err != nil {
		return err
	}
	events := b.count(wideEvents)
	b.profile(ctx, s, "wide")
	run, err := b.deliver(ctx, s, 0, events*wideWebhooks, func() error {
		for range events {
			if err := post(ctx, s.URL+"/api/Event", wideEvent()); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	after, err := s.viewsBytes(ctx)
	if err != nil {
		return err
	}
	title, growth := fmt.Sprintf("An event of %d KiB to %d webhooks", widePayloadBytes>>10, wideWebhooks), (after-before)/int64(events)
	b.report.add(title+": growth of the views", fmt.Sprintf("%d KiB", growth>>10), fmt.Sprintf("one payload, under %d KiB", maxWideGrowth>>10), growth < maxWideGrowth)
	b.report.note(title+": the server's CPU", fmt.Sprintf("%s (deliveries: %s)", ms(run.cpu*wideWebhooks), run))
	return nil
}

// wideEvent holds a list of the usual payloads.
func wideEvent() []byte {
	items := make([]string, widePayloadBytes/payloadBytes)
	for i := range items {
		items[i] = string(payload(nil))
	}
	return fmt.Appendf(nil, `{"type":%q,"data":[%s]}`, benchType, strings.Join(items, ","))
}

// viewsBytes restarts the server, because only a clean stop leaves the views in one file.
func (s *server) viewsBytes(ctx context.Context) (int64, error) {
	s.profiling.Wait()
	if err := s.cmd.Process.Signal(os.Interrupt); err != nil {
		return 0, err
	}
	if err := s.cmd.Wait(); err != nil {
		return 0, fmt.Errorf("stop the server: %w", err)
	}
	file, err := os.Stat(filepath.Join(s.dir, "views.db"))
	if err == nil {
		err = s.launch(ctx)
	}
	if err != nil {
		return 0, err
	}
	return file.Size(), s.awaitReady(ctx)
}
