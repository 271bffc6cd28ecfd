package puback_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/puback"
)

// stream refuses every message until a given time, and calls it a duplicate from then on.
type stream struct {
	jetstream.JetStream
	refusal jetstream.ErrorCode
	until   time.Time
}

type answer struct {
	msg *nats.Msg
	ok  chan *jetstream.PubAck
	err chan error
}

func (a answer) Ok() <-chan *jetstream.PubAck { return a.ok }
func (a answer) Err() <-chan error            { return a.err }
func (a answer) Msg() *nats.Msg               { return a.msg }

func (s stream) PublishMsgAsync(m *nats.Msg, _ ...jetstream.PublishOpt) (jetstream.PubAckFuture, error) {
	a := answer{m, make(chan *jetstream.PubAck, 1), make(chan error, 1)}
	if time.Now().Before(s.until) {
		a.err <- &jetstream.APIError{ErrorCode: s.refusal}
	} else {
		a.ok <- &jetstream.PubAck{Duplicate: true}
	}
	return a, nil
}

func TestOnlyAnIDInProcessIsWaitedForAndNotForEver(t *testing.T) {
	const another jetstream.ErrorCode = 10071
	for name, c := range map[string]struct {
		refusal                jetstream.ErrorCode
		lasts, deadline, takes time.Duration
		want                   error
	}{
		"committed":       {puback.IDInProcess, 100 * time.Millisecond, time.Hour, 127 * time.Millisecond, nil},
		"never committed": {puback.IDInProcess, time.Hour, time.Hour, 4095 * time.Millisecond, &jetstream.APIError{ErrorCode: puback.IDInProcess}},
		"given up":        {puback.IDInProcess, time.Hour, time.Second, time.Second, context.DeadlineExceeded},
		"another refusal": {another, time.Millisecond, time.Hour, 0, &jetstream.APIError{ErrorCode: another}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
				defer cancel()
				js := stream{refusal: c.refusal, until: began.Add(c.lasts)}
				sent, err := puback.Send(js, nats.NewMsg("a"))
				require.NoError(t, err)
				ack, err := puback.Await(ctx, js, sent)
				require.ErrorIs(t, err, c.want)
				require.Equal(t, c.want == nil, ack != nil && ack.Duplicate)
				require.Equal(t, c.takes, time.Since(began))
			})
		})
	}
}
