// Package puback publishes JetStream messages without waiting between them, and then collects their acknowledgments.
package puback

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// IDInProcess is a replicated stream's refusal of a message whose id belongs to one that it has not committed yet.
const IDInProcess jetstream.ErrorCode = 10158

// longestPause ends the pauses between the tries of such a message, after about 4 s in all.
const longestPause = 3 * time.Second

// Send publishes m once. The library would resend a refused message behind
// later ones, out of order. It also writes to the message that it is given, hence the copy.
func Send(js jetstream.JetStream, m *nats.Msg) (jetstream.PubAckFuture, error) {
	return js.PublishMsgAsync(&nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data}, jetstream.WithRetryAttempts(0))
}

// Await returns the answer to [Send]. After [IDInProcess] it sends the message
// again, until the stream can say whether it is a duplicate.
func Await(ctx context.Context, js jetstream.JetStream, sent jetstream.PubAckFuture) (*jetstream.PubAck, error) {
	// The first pause is none: of a batch's many repeats, only the first has to wait for a commit.
	for pause := time.Duration(0); ; pause = max(2*pause, time.Millisecond) {
		var err error
		select {
		case ack := <-sent.Ok():
			return ack, nil
		case err = <-sent.Err():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if !errors.Is(err, &jetstream.APIError{ErrorCode: IDInProcess}) || pause > longestPause {
			return nil, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if sent, err = Send(js, sent.Msg()); err != nil {
			return nil, err
		}
	}
}
