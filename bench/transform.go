package main

import (
	"context"
	"fmt"
)

// smallTransform makes a chat message of an event.
const smallTransform = `{"text": "Order " + data.order + " in " + data.currency + ", sent at " + string(data.sent)}`

// transform reports the rate with a small transformation as a share of that with none, which is taken before and after it.
func (b *bench) transform(ctx context.Context) error {
	const target = 0.8
	var runs [3]throughput
	for i, transform := range []string{"", smallTransform, ""} {
		var err error
		if runs[i], err = b.transformed(ctx, fmt.Sprint("transform-", i), transform); err != nil {
			return err
		}
	}
	share := runs[1].perSecond / ((runs[0].perSecond + runs[2].perSecond) / 2)
	b.report.add("A small transformation, batches of 100", fmt.Sprintf("%.2f of the rate with none (%s; none: %s, and %s)", share, runs[1], runs[0], runs[2]),
		fmt.Sprint(target), share >= target)
	return nil
}

func (b *bench) transformed(ctx context.Context, name, transform string) (throughput, error) {
	s, err := b.start(ctx, "disk")
	if err != nil {
		return throughput{}, err
	}
	defer s.stop()
	if _, err := s.addWebhook(ctx, defaultScheme, webhook{URL: b.receiver.url + "/ok", EventTypes: []string{benchType}, Transform: transform}); err != nil {
		return throughput{}, err
	}
	n := b.wholeBatches(rateEvents)
	b.profile(ctx, s, name)
	return b.deliver(ctx, s, 0, n, func() error { return publishBatches(ctx, s, n, oneType) })
}
