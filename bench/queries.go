package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// queryWebhooks share the logs evenly, each with a type of its own.
const queryWebhooks = 20

type timedQuery struct {
	name string
	took time.Duration
}

func (b *bench) queries(ctx context.Context) error {
	s, err := b.start(ctx, "disk")
	if err != nil {
		return err
	}
	defer s.stop()
	numbered := func(i int) string { return "order.t" + strconv.Itoa(i%queryWebhooks) }
	for i := range queryWebhooks {
		if err := s.webhook(ctx, b.receiver.url+"/ok", numbered(i)); err != nil {
			return err
		}
	}
	var times [][]timedQuery
	var filled throughput
	logs := 0
	for _, size := range []int{100_000, 1_000_000} {
		more := b.wholeBatches(size) - logs
		if filled, err = b.deliver(ctx, s, logs, more, func() error { return publishBatches(ctx, s, more, numbered) }); err != nil {
			return err
		}
		logs += more
		took, err := timeQueries(ctx, s, logs)
		if err != nil {
			return err
		}
		times = append(times, took)
	}
	for i, small := range times[0] {
		large := times[1][i]
		b.report.add(fmt.Sprintf("Query at %d logs against a tenth as many: %s", logs, small.name),
			fmt.Sprintf("%.2f ms against %.2f ms", large.took.Seconds()*1000, small.took.Seconds()*1000), "at most twice", large.took <= 2*small.took)
	}

	start := time.Now()
	b.profile(ctx, s, "rebuild")
	if err := s.run(ctx, "rebuild"); err != nil {
		return err
	}
	rate := float64(logs) / time.Since(start).Seconds()
	if count, err := s.logs(ctx, "status==delivered"); err != nil || count != logs {
		return errors.Join(err, fmt.Errorf("the rebuilt views hold %d of %d logs", count, logs))
	}
	b.report.note("Rebuilding those views, against the rate of their delivery", fmt.Sprintf("%.1f times (%.0f/s against %s)", rate/filled.perSecond, rate, filled))
	return nil
}

// timeQueries returns the median of 51 runs of each query.
func timeQueries(ctx context.Context, s *server, logs int) ([]timedQuery, error) {
	list := s.URL + "/api/WebhookLog?"
	// The log nine tenths of the way down gives the filters their values, and the deep cursor.
	answer, header, err := get(ctx, fmt.Sprintf("%spage=%d", list, max(1, logs*9/10/50)))
	if err != nil {
		return nil, err
	}
	var page []struct{ WebhookID, EventID, EventType, CreatedDate string }
	if err := json.Unmarshal(answer, &page); err != nil || len(page) == 0 {
		return nil, errors.Join(err, errors.New("a deep page is empty"))
	}
	_, next, _ := strings.Cut(header.Get("Link"), "?")
	next, _, _ = strings.Cut(next, ">")
	if next == "" {
		return nil, errors.New("a deep page has no cursor")
	}
	filter := func(text string) string { return "filters=" + url.QueryEscape(text) }
	old := page[0]
	var times []timedQuery
	for _, query := range [][2]string{
		{"first page", ""}, {"deep cursor page", next},
		{"by webhook", filter("webhookId==" + old.WebhookID)}, {"by event id", filter("eventId==" + old.EventID)},
		{"by type", filter("eventType==" + old.EventType)}, {"by a status that none has", filter("status==exhausted")},
		{"by time", filter("createdDate<" + old.CreatedDate)},
	} {
		samples := make([]time.Duration, 51)
		for i := range samples {
			start := time.Now()
			if _, _, err := get(ctx, list+query[1]); err != nil {
				return nil, err
			}
			samples[i] = time.Since(start)
		}
		times = append(times, timedQuery{query[0], percentile(samples, .5)})
	}
	return times, nil
}
