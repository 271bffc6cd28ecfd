package retention

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/payload/payloadtest"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
	"github.com/hookline/hookline/internal/workqueue"
	"github.com/hookline/hookline/services/projector"
)

const home = events.DefaultScheme

// rig has a job whose retention is so short that all which has ended is expired.
type rig struct {
	Config
	t             *testing.T
	job           *Job
	projector     *projector.Projector
	stopProjector func()
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return rigOn(t, brokertest.New(t), viewstest.SQLite(t))
}

func rigOn(t *testing.T, b *broker.Broker, store *views.Store) *rig {
	r := &rig{t: t, Config: Config{
		Broker: b, Registry: registrytest.New(t, b), Views: store,
		Retention: time.Microsecond, Interval: time.Hour, Log: zerolog.Nop(),
	}}
	r.Payloads = payloadtest.New(t, b, r.Registry)
	var err error
	r.job, err = New(r.Config)
	require.NoError(t, err)
	r.projector, err = projector.New(projector.Config{Broker: b, Registry: r.Registry, Payloads: r.Payloads, Views: store, Log: zerolog.Nop()})
	require.NoError(t, err)
	r.stopProjector = brokertest.Run(t, r.projector.Run)
	r.dispatcher(finishedWithAll)
	return r
}

// finishedWithAll is a dispatcher that never has anything pending.
var finishedWithAll = workqueue.Reading{Read: math.MaxUint64, Replay: math.MaxUint64}

// dispatcher stores a checkpoint, of which only the last partition's is the given one.
func (r *rig) dispatcher(reading workqueue.Reading) {
	ctx, all := r.t.Context(), map[int]context.Context{}
	for number := range workqueue.Partitions {
		all[number] = ctx
	}
	opened, err := workqueue.New(ctx, workqueue.Config{Broker: r.Broker, Registry: r.Registry, Newest: func() broker.Mark { return broker.Mark{} }}).Open(ctx, all)
	require.NoError(r.t, err)
	for _, p := range opened.Partitions {
		own := finishedWithAll
		if p.Number == workqueue.Partitions-1 {
			own = reading
		}
		require.NoError(r.t, p.Checkpoint(ctx, func() workqueue.Reading { return own }))
	}
}

func requested(scheme, payload string) events.Fact {
	return events.NewLog(scheme, events.Request{
		EventID: uuid.NewString(), EventType: "order.created", Payload: payload,
		Webhook: events.WebhookRef{ID: uuid.UUID{15: 1}, URL: "https://example.com"}, PolicyRevision: "r1",
	})
}

func attempted(log events.Fact) events.Fact {
	return events.New(log.Scheme, log.Subject, &events.DeliveryAttempted{
		Attempt:         events.Attempt{ID: events.NewID(), Trigger: events.Automatic, URL: "https://example.com", StatusCode: new(500), CreatedDate: events.Now()},
		NextAttemptDate: events.Now().Add(time.Hour),
	})
}

func finished(log events.Fact) events.Fact {
	return events.New(log.Scheme, log.Subject, &events.DeliveryFinished{Status: events.Exhausted})
}

func (r *rig) record(facts ...events.Fact) {
	require.NoError(r.t, r.Broker.Record(r.t.Context(), facts...))
}

func (r *rig) ended(payload string) events.Fact {
	log := requested(home, payload)
	r.record(log, attempted(log), finished(log))
	return log
}

func (r *rig) write(s *broker.Stream, subject, data string) uint64 {
	acks, err := s.Write(r.t.Context(), &nats.Msg{Subject: subject, Data: []byte(data)})
	require.NoError(r.t, err)
	return acks[0].Sequence
}

func (r *rig) runOnce() { require.NoError(r.t, r.job.RunOnce(r.t.Context())) }

func (r *rig) rebuild() { require.NoError(r.t, r.projector.Rebuild(r.t.Context(), nil)) }

func (r *rig) logs() []events.Log {
	require.NoError(r.t, r.job.awaitViews(r.t.Context()))
	return slices.SortedFunc(maps.Values(viewstest.Logs(r.t, r.Views)), func(a, b events.Log) int { return slices.Compare(a.ID[:], b.ID[:]) })
}

// stored counts the messages that hold text, in all three streams.
func (r *rig) stored(text string) (count int) {
	for _, s := range []*broker.Stream{r.Broker.Events, r.Broker.Log, r.Broker.Dead} {
		for after := uint64(0); ; {
			m, found, err := next(r.t.Context(), s, ">", after)
			require.NoError(r.t, err)
			if !found {
				break
			}
			if after = m.Sequence; strings.Contains(string(m.Data), text) {
				count++
			}
		}
	}
	return count
}

func (r *rig) purges() (found []*events.RetentionPurged) {
	for _, fact := range brokertest.Facts(r.t, r.Broker) {
		if purged, ok := fact.Data.(*events.RetentionPurged); ok {
			found = append(found, purged)
		}
	}
	return found
}
