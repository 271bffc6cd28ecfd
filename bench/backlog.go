package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// backlog times a paused webhook's backlog as it drains, and then a start that has to fill the work queue from the record.
func (b *bench) backlog(ctx context.Context) error {
	s, err := b.start(ctx, "disk")
	if err != nil {
		return err
	}
	defer s.stop()
	id, err := s.addWebhook(ctx, defaultScheme, webhook{URL: b.receiver.url + "/ok", Status: "paused"})
	if err != nil {
		return err
	}
	n := b.wholeBatches(100_000)
	if err := publishBatches(ctx, s, n, oneType); err != nil {
		return err
	}
	if err := s.awaitListed(ctx, "WebhookLog", "status==pending", n); err != nil {
		return err
	}
	b.profile(ctx, s, "backlog")
	drained, err := b.deliver(ctx, s, 0, n, func() error {
		_, _, err := call(ctx, defaultScheme, http.MethodPatch, s.URL+"/api/Webhook/"+id, []byte(`{"status":"active"}`))
		return err
	})
	if err != nil {
		return err
	}
	b.report.note(fmt.Sprintf("Draining one webhook's backlog of %d", n), drained.String())

	s.profiling.Wait()
	kill(s.cmd)
	if err := os.RemoveAll(filepath.Join(s.dir, "nats", "jetstream", "HOOKLINE", "streams", "HOOKLINE_RETRY")); err != nil {
		return err
	}
	start, received := time.Now(), b.receiver.received.Load()
	if err := s.launch(ctx); err != nil {
		return err
	}
	if err := post(ctx, s.URL+"/api/Event", event(nil, benchType)); err != nil {
		return err
	}
	if err := until(ctx, "a delivery", 10*time.Millisecond, func() (bool, error) { return b.receiver.received.Load() > received, nil }); err != nil {
		return err
	}
	b.report.note(fmt.Sprintf("From a start without the work queue to the first delivery, with %d logs", n), seconds(time.Since(start)))
	return nil
}
