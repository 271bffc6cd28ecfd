package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

const (
	// One event in retriedShare is retried, so that the retries' payloads lie far apart.
	retriedShare = 10
	erasedEvents = 1000
	// erasures is how many subjects are erased at each size.
	erasures = 3
)

func (b *bench) startIn(ctx context.Context, payloads string) (*server, error) {
	return b.startWith(ctx, "--durability", "disk", "--nats-listen", "off", "--default-payloads", payloads)
}

// compareModes reports a sealed scheme's rate as a share of an inline one's, which is taken before and after it.
func (b *bench) compareModes(ctx context.Context, title string, target float64, measure func(context.Context, *server) (throughput, error)) error {
	var runs [3]throughput
	for i, payloads := range []string{"inline", "sealed", "inline"} {
		s, err := b.startIn(ctx, payloads)
		if err != nil {
			return err
		}
		runs[i], err = measure(ctx, s)
		if s.stop(); err != nil {
			return err
		}
	}
	share := runs[1].perSecond / ((runs[0].perSecond + runs[2].perSecond) / 2)
	b.report.add(title, fmt.Sprintf("%.2f of inline's rate (%s; inline: %s, and %s)", share, runs[1], runs[0], runs[2]), fmt.Sprint(target), share >= target)
	return nil
}

func (b *bench) sealed(ctx context.Context) error {
	n := b.wholeBatches(rateEvents)
	flow := func(publish func(context.Context, *server) error) func(context.Context, *server) (throughput, error) {
		return func(ctx context.Context, s *server) (throughput, error) {
			if err := s.webhook(ctx, b.receiver.url+"/ok", benchType); err != nil {
				return throughput{}, err
			}
			b.profile(ctx, s, "sealed-or-"+s.flags[len(s.flags)-1])
			return b.deliver(ctx, s, 0, n, func() error { return publish(ctx, s) })
		}
	}
	err := b.compareModes(ctx, "A sealed scheme, one event a request", 0.85, flow(func(ctx context.Context, s *server) error {
		return flatOut(ctx, n, func(ctx context.Context, _ int) error { return post(ctx, s.URL+"/api/Event", event(nil, benchType)) })
	}))
	if err == nil {
		err = b.compareModes(ctx, "A sealed scheme, batches of 100", 0.85, flow(func(ctx context.Context, s *server) error { return publishBatches(ctx, s, n, oneType) }))
	}
	if err != nil {
		return err
	}
	return b.compareModes(ctx, "A sealed scheme's old retries", 0.5, b.oldRetries)
}

// oldRetries times retries that all came due while the server was down. Like those that are hours old, they find no payload in any of its caches.
func (b *bench) oldRetries(ctx context.Context, s *server) (t throughput, err error) {
	const retriedType = "order.retried"
	n, wait := b.wholeBatches(rateEvents), 10*time.Second+b.duration(time.Minute)
	k, err := startSink(refusing)
	if err != nil {
		return t, err
	}
	defer k.close()
	if _, err = s.addWebhook(ctx, defaultScheme, webhook{URL: k.urlOf(0), EventTypes: []string{retriedType}, Policy: retryAfter(wait)}); err != nil {
		return t, err
	}
	began := time.Now()
	err = flatOut(ctx, n/batchSize, func(ctx context.Context, i int) error {
		return post(ctx, s.URL+"/api/Event/Batch", batchOf(batchSize, func(to []byte, j int) []byte {
			if j%retriedShare == 0 {
				return numberedEvent(to, retriedType, i*batchSize+j)
			}
			return event(to, benchType)
		}))
	})
	if err == nil {
		err = s.awaitListed(ctx, "WebhookLog", "status==retrying", n/retriedShare)
	}
	if err != nil {
		return t, err
	}
	if took := time.Since(began); took > wait {
		return t, fmt.Errorf("the first attempts took %s, more than the retries' wait of %s", seconds(took), wait)
	}
	if _, err := s.viewsBytes(ctx); err != nil { // A clean stop leaves nothing to replay.
		return t, err
	}
	kill(s.cmd)
	k.endOutage()
	if err := sleep(ctx, wait); err != nil {
		return t, err
	}
	if err := s.launch(ctx); err != nil {
		return t, err
	}
	began = time.Now()
	if err := k.await(ctx, n/retriedShare); err != nil {
		return t, err
	}
	took := time.Since(began)
	used, err := s.usage()
	return throughput{float64(n/retriedShare) / took.Seconds(), used.cpu / time.Duration(n/retriedShare), used.peak}, err
}

// erasure erases subjects whose events are spread evenly over all that a sealed scheme holds, and again when that is ten times as much.
func (b *bench) erasure(ctx context.Context) error {
	s, err := b.startIn(ctx, "sealed")
	if err != nil {
		return err
	}
	defer s.stop()
	if err := s.webhook(ctx, b.receiver.url+"/ok", benchType); err != nil {
		return err
	}
	// Of each 100 events, the first few are about the early subjects while there are few, and of each 1,000 the next few about the late ones.
	few := b.wholeBatches(100 * erasedEvents)
	subjectOf := func(i int) string {
		switch {
		case i < few && i%100 < erasures:
			return "early" + strconv.Itoa(i%100)
		case i%1000 >= erasures && i%1000 < 2*erasures:
			return "late" + strconv.Itoa(i%1000-erasures)
		}
		return "other" + strconv.Itoa(i/10)
	}
	var medians []time.Duration
	for _, step := range []struct {
		subjects    string
		from, until int
	}{{"early", 0, few}, {"late", few, 10 * few}} {
		_, err := b.deliver(ctx, s, step.from, step.until-step.from, func() error {
			return flatOut(ctx, (step.until-step.from)/batchSize, func(ctx context.Context, i int) error {
				return post(ctx, s.URL+"/api/Event/Batch", batchOf(batchSize, func(to []byte, j int) []byte {
					return append(payload(fmt.Appendf(to, `{"type":%q,"subjectId":%q,"data":`, benchType, subjectOf(step.from+i*batchSize+j))), '}')
				}))
			})
		})
		var took []time.Duration
		for i := 0; i < erasures && err == nil; i++ {
			began := time.Now()
			err = s.erase(ctx, step.subjects+strconv.Itoa(i), few/100)
			took = append(took, time.Since(began))
		}
		if err != nil {
			return err
		}
		medians = append(medians, percentile(took, 0.5))
	}
	ratio := float64(medians[1]) / float64(medians[0])
	b.report.add(fmt.Sprintf("Erasing a subject with %d events, among %d against %d", few/100, 10*few, few),
		fmt.Sprintf("%.2f times (%s, against %s)", ratio, ms(medians[1]), ms(medians[0])), "2", ratio <= 2)
	return nil
}

func (s *server) erase(ctx context.Context, subject string, want int) error {
	answer, _, err := call(ctx, defaultScheme, http.MethodPost, s.URL+"/api/Erasure", fmt.Appendf(nil, `{"subjectId":%q}`, subject))
	var erased struct{ Events int }
	if err == nil {
		err = json.Unmarshal(answer, &erased)
	}
	if err == nil && erased.Events != want {
		err = fmt.Errorf("the erasure of %s covered %d events, not %d", subject, erased.Events, want)
	}
	return err
}
