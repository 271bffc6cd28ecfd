package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
	"golang.org/x/sync/errgroup"
)

const (
	ceilingEvents, ceilingWebhooks = 200_000, 1000
	recordStream                   = "HOOKLINE_LOG"
	// factsEach is for a delivery that succeeds at once, and factBatch about what a busy dispatcher writes at one go.
	factsEach, factBatch = 3, 498
)

// stages is a cluster on which one service runs at a time, with all its work waiting for it.
type stages struct {
	*bench
	cluster  *cluster
	postgres *postgres
	url      string
	js       jetstream.JetStream
	record   jetstream.Stream
	// deliveries is how many pass through each stage.
	deliveries int
}

// ceilings measures what more copies cannot speed up: ingest, the projector and the record's leader.
func (b *bench) ceilings(ctx context.Context) (err error) {
	s := &stages{bench: b, cluster: &cluster{}, deliveries: b.wholeBatches(ceilingEvents)}
	if s.cluster.dir, err = os.MkdirTemp("", "hookline-bench-nats-"); err != nil {
		return err
	}
	defer s.cluster.stop()
	if s.url, err = s.cluster.start(ctx); err != nil {
		return err
	}
	if s.postgres, err = startPostgres(ctx); err != nil {
		return err
	}
	defer s.postgres.stop()
	api, err := s.serve(ctx, "query")
	if err != nil {
		return err
	}
	defer api.stop()
	if err := api.awaitReady(ctx); err != nil {
		return err
	}
	numbered, err := b.numberedWebhooks(ctx, api, ceilingWebhooks)
	if err != nil {
		return err
	}
	conn, err := nats.Connect(s.url)
	if err != nil {
		return err
	}
	defer conn.Close()
	if s.js, err = jetstream.New(conn); err != nil {
		return err
	}
	if s.record, err = s.js.Stream(ctx, recordStream); err != nil {
		return err
	}
	return s.run(ctx, api, func() error { return publishBatches(ctx, api, s.deliveries, numbered) })
}

func (s *stages) run(ctx context.Context, api *server, publish func() error) error {
	if err := s.deliverAll(ctx, publish); err != nil {
		return err
	}
	if err := s.service(ctx, "The projector alone, on PostgreSQL", "projector", func() (int, error) {
		lag, err := api.metric(ctx, "hookline_projector_lag")
		return s.deliveries - (lag+factsEach-1)/factsEach, err
	}); err != nil {
		return err
	}
	before, err := s.facts(ctx)
	if err = errors.Join(err, publish()); err != nil {
		return err
	}
	if err := s.service(ctx, "Ingest alone, on three nodes", "ingest", func() (int, error) {
		facts, err := s.facts(ctx)
		return facts - before, err
	}); err != nil {
		return err
	}
	return s.writeFacts(ctx)
}

// deliverAll leaves a record that no projector has read.
func (s *stages) deliverAll(ctx context.Context, publish func() error) error {
	before, err := s.facts(ctx)
	if err != nil {
		return err
	}
	both, err := s.serve(ctx, "ingest,dispatcher")
	if err != nil {
		return err
	}
	defer both.stop()
	if err := errors.Join(awaitShares(ctx, []*server{both}), publish()); err != nil {
		return err
	}
	return reach(ctx, "facts", before+factsEach*s.deliveries, 100*time.Millisecond, func() (int, error) { return s.facts(ctx) })
}

func (s *stages) facts(ctx context.Context) (int, error) {
	info, err := s.record.Info(ctx)
	if err != nil {
		return 0, err
	}
	return int(info.State.LastSeq), nil
}

func (s *stages) serve(ctx context.Context, services string) (*server, error) {
	return s.startCopy(ctx, s.url, services, "--replicas", strconv.Itoa(clusterNodes), "--database-url", s.postgres.url)
}

// sample is a count of deliveries, and the CPU time that had been used by then.
type sample struct {
	at                time.Time
	done              int
	service, database time.Duration
	nodes             [clusterNodes]time.Duration
}

// take leaves out the service if it is nil.
func (s *stages) take(done int, service *server) (now sample, err error) {
	now = sample{at: time.Now(), done: done}
	for i, node := range s.cluster.nodes {
		used, failure := (&server{cmd: node}).usage()
		now.nodes[i], err = used.cpu, errors.Join(err, failure)
	}
	if service != nil {
		used, failure := service.usage()
		now.service, err = used.cpu, errors.Join(err, failure)
	}
	var failure error
	now.database, failure = s.postgres.cpu()
	return now, errors.Join(err, failure)
}

// since gives the rate, and what a delivery cost each process.
func (last sample) since(first sample) string {
	done := last.done - first.done
	each := func(before, after time.Duration) int64 { return (after - before).Microseconds() / int64(done) }
	var nodes []int64
	for i := range last.nodes {
		nodes = append(nodes, each(first.nodes[i], last.nodes[i]))
	}
	slices.Sort(nodes)
	return fmt.Sprintf("%.0f deliveries/s; µs of CPU each: service %d, PostgreSQL %d, NATS nodes %d",
		float64(done)/last.at.Sub(first.at).Seconds(), each(first.service, last.service), each(first.database, last.database), nodes)
}

// service runs one until done counts all deliveries. It measures between two changes of the count, so that neither the start nor a stale count adds time.
func (s *stages) service(ctx context.Context, measure, name string, done func() (int, error)) error {
	service, err := s.serve(ctx, name)
	if err != nil {
		return err
	}
	defer service.stop()
	s.profile(ctx, service, "ceilings-"+name)
	var samples []sample
	if err := reach(ctx, "deliveries", s.deliveries, 100*time.Millisecond, func() (int, error) {
		count, err := done()
		if err != nil || count <= 0 || count >= s.deliveries || (len(samples) > 0 && samples[len(samples)-1].done == count) {
			return count, err
		}
		now, err := s.take(count, service)
		samples = append(samples, now)
		return count, err
	}); err != nil {
		return err
	}
	if len(samples) < 2 {
		return fmt.Errorf("%s was done too soon to be measured; raise -scale", name)
	}
	s.report.note(measure, samples[len(samples)-1].since(samples[0]))
	return nil
}

// writeFacts appends copies of one delivery's facts from several writers, while nothing reads them.
func (s *stages) writeFacts(ctx context.Context) error {
	var facts []*nats.Msg
	for _, kind := range []string{"requested", "attempted", "finished"} {
		m, err := s.record.GetLastMsgForSubject(ctx, "hookline.log."+defaultScheme+".delivery."+kind)
		if err != nil {
			return err
		}
		facts = append(facts, &nats.Msg{Subject: m.Subject, Data: m.Data})
	}
	const writers, each = 4, factBatch / factsEach
	batch, batches := slices.Repeat(facts, each), s.deliveries/each+1
	first, err := s.take(0, nil)
	if err != nil {
		return err
	}
	var writing errgroup.Group
	writing.SetLimit(writers)
	for range batches {
		writing.Go(func() error {
			_, err := jetstreamext.PublishMsgBatch(ctx, s.js, batch)
			return err
		})
	}
	if err := writing.Wait(); err != nil {
		return err
	}
	last, err := s.take(batches*each, nil)
	if err == nil {
		s.report.note("The record alone, written on three nodes", last.since(first))
	}
	return err
}
